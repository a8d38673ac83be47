"""Reduces what an alert is about to what may leave the machine, before it is worded for the alert command.

Nothing here looks for secrets. Every field of free text is emptied unless it is listed below, so one that is
added later stays on the machine too. Numbers and fixed choices (`Literal`) pass.
"""

import re
import shutil
from functools import cache
from typing import Any, TypeVar, get_args

from msgspec import Struct
from msgspec.structs import fields, replace

from ctxwatch.agents.shell import WITH_SUBCOMMANDS, command_name
from ctxwatch.ledger.dialect import Dialect
from ctxwatch.render.runs import Job
from ctxwatch.settings.settings import Delivery
from ctxwatch.snapshot import Breach, Intervention, Plan, Run, Session, Want

T = TypeVar("T", bound=Struct)

_KEPT: dict[type, tuple[str, ...]] = {
    Session: ("key", "id", "project"),
    Job: ("id", "project"),
    Run: ("stopped_by",),
    Breach: ("rule",),
    Intervention: ("rule", "session"),
    Plan: ("agent", "limit_id", "owner"),
}
_STATES = ("permission prompt", "input needed", "dialog open")  # a client can put any words there
# These are often on a project's PATH and not on ours.
_WELL_KNOWN = WITH_SUBCOMMANDS | frozenset(
    "curl eslint jest mypy mysql node psql pytest python python3 ruff tsc vitest wget".split()  # noqa: SIM905
)


def disclosed(subject: T, delivery: Delivery) -> T:
    """Return as much of a session, run, stop, plan or day as the alert command may be told."""
    return subject if delivery.detail else _reduced(subject)


def _reduced(subject: T) -> T:
    changes = {name: _without_text(getattr(subject, name)) for name in _fields_to_reduce(type(subject))}
    match subject:
        case Session():
            changes["waiting_for"] = subject.waiting_for if subject.waiting_for in _STATES else None
        case Run():
            changes["failing"] = _program_name(subject.failing)
        case Want():
            program = _program_name(subject.words) if subject.action == "run" else ""
            changes |= {"words": program, "action": "run" if program else None}
    return replace(subject, **changes)


def _without_text(value: object) -> object:
    match value:
        case None | int() | float() | Dialect():  # a dialect's words are ctxwatch's own
            return value
        case Struct():
            return _reduced(value)
        case tuple():
            return tuple(_without_text(each) for each in value if not isinstance(each, str))
        case _:
            return type(value)()


@cache
def _fields_to_reduce(kind: type[Struct]) -> list[str]:
    kept = _KEPT.get(kind, ())
    return [field.name for field in fields(kind) if field.name not in kept and not _is_choice(field.type)]


def _is_choice(annotation: Any) -> bool:
    """Tell whether a type is a `Literal` of words, perhaps with None."""
    if choices := get_args(annotation):
        return all(isinstance(choice, str) or _is_choice(choice) for choice in choices)
    return annotation is type(None)


def _program_name(command: str) -> str:
    """Name the one program that a command runs, if it is well known or installed here, or else return ""."""
    named, is_alone = command_name(command)
    name = named.partition(" ")[0]
    if not (is_alone and re.fullmatch(r"[\w.+-]+", name)):
        return ""
    # After an option it may be a value, as in `sudo -u git`. And a label can be cut inside a quotation.
    before = command.partition(name)[0]
    if " -" in before or any(before.count(quote) % 2 for quote in "'\"`"):
        return ""
    return name if name in _WELL_KNOWN or shutil.which(name) else ""
