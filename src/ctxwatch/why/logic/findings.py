"""The few things in a bill that cost enough to mention, and that a person can change."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from msgspec import Struct

from ctxwatch.safe_text import clean
from ctxwatch.why.logic.accounts import Origin, Subtotal, charge, subtotal_of
from ctxwatch.why.logic.bill import Bill
from ctxwatch.why.logic.profile import SUBAGENTS
from ctxwatch.why.logic.turns import Turn

MOST_FINDINGS = 5
_LEAST_SHARE, _LEAST_USD = 0.03, 0.25
_LEAST_ONCE_USD = 0.5  # what happened once is no habit, so it must cost more to be worth a mention
_LARGE_CONTEXT = 100_000
_LONG_TURN_CALLS, _LONG_TURN_CONTEXT = 100, 200_000
_LEAST_CARRIED_SHARE = 0.25  # below this, a turn's cost is its own work
_REREADS, _LARGE_RESULT_TOKENS, _LARGE_PART_TOKENS = 3, 2_000, 2_000
_LEAST_THINKING_SHARE = 0.2  # some is in every bill
_LOW_EFFORTS = ("none", "off", "minimal", "low")
_CHANGEABLE_PARTS = ("instructions", "skills", "agents", "mcp")

FindingKind = Literal[
    "notification",
    "agent",
    "hook",
    "wakeup",
    "carried",
    "long_turn",
    "miss",
    "subagent_miss",
    "reread",
    "large_reads",
    "noisy",
    "large_outputs",
    "large_results",
    "thinking",
    "startup",
    "injected",
    "subagents",
]


class Finding(Struct, frozen=True):
    """Something that cost money. That is not what changing it would save, and findings can overlap."""

    kind: FindingKind
    cost_usd: float
    times: int = 0
    tokens: float = 0.0  # on average, each time
    subject: str = ""  # the file, command, tool, cause, effort, label or kind of subagent
    detail: tuple[str, ...] = ()  # what else its words need


def findings_in(bill: Bill, whole_usd: float) -> tuple[Finding, ...]:
    least = max(_LEAST_USD, _LEAST_SHARE * whole_usd)
    found = [
        *_in_turns([turn for _, turn in bill.turns if not turn.is_guessed]),
        *_in_results(bill.results, least),
        *_in_places(bill, whole_usd),
        *(_of("miss", subtotal, *name) for name, subtotal in bill.misses.items() if name[0] != "unknown"),
        _of("subagent_miss", bill.waiting_subagents),
        *(_of("subagents", subtotal, *name) for name, subtotal in bill.delegated.items()),
        *(
            _of("startup", subtotal, label, part)
            for (_, part, label), subtotal in bill.startup.items()
            if _is_changeable(part, label) and subtotal.tokens >= _LARGE_PART_TOKENS * subtotal.times
        ),
    ]
    worthwhile = [
        finding for finding in found if finding.cost_usd >= max(least, _LEAST_ONCE_USD * (finding.times == 1))
    ]
    return tuple(sorted(worthwhile, key=lambda finding: -finding.cost_usd)[:MOST_FINDINGS])


def _of(kind: FindingKind, subtotal: Subtotal, subject: str = "", *detail: str) -> Finding:
    each = subtotal.tokens / max(1, subtotal.times)
    return Finding(kind, subtotal.usd, subtotal.times, each, clean(subject), tuple(map(clean, detail)))


def _in_turns(turns: Sequence[Turn]) -> Iterator[Finding]:
    for opener in ("notification", "agent", "hook", "wakeup"):
        own = [turn for turn in turns if turn.began_by == opener]
        subtotal = Subtotal(len(own), sum(turn.context_tokens for turn in own), sum(turn.usd for turn in own))
        if sum(turn.carried_usd for turn in own) >= _LEAST_CARRIED_SHARE * subtotal.usd:
            yield _of(opener, subtotal)
    late = [turn for turn in turns if turn.began_by == "prompt" and turn.context_tokens >= _LARGE_CONTEXT]
    carried = sum(turn.carried_usd for turn in late)
    yield _of("carried", Subtotal(len(late), sum(turn.context_tokens for turn in late), carried))
    long = [
        turn
        for turn in turns
        if turn.main_calls >= _LONG_TURN_CALLS and turn.largest_context >= _LONG_TURN_CONTEXT
    ]
    subtotal = Subtotal(
        len(long), sum(turn.largest_context for turn in long), sum(turn.main_usd for turn in long)
    )
    yield _of("long_turn", subtotal, "", f"{sum(turn.main_calls for turn in long) // max(1, len(long)):,}")


def _in_results(results: dict[tuple[str, Origin], Subtotal], least: float) -> Iterator[Finding]:
    """Yield the single files, commands and tools that stand out, and then the large results of the rest."""
    by_name: dict[tuple[FindingKind, str, str], Subtotal] = {}
    for (project, origin), subtotal in results.items():
        if name := _finding_key(project, origin):
            subtotal_of(by_name, name).add(subtotal)
    named = {
        name: subtotal
        for name, subtotal in by_name.items()
        if subtotal.usd >= least and _stands_out(name[0], subtotal)
    }
    yield from (_of(kind, subtotal, subject) for (kind, _, subject), subtotal in named.items())
    rest = [
        (origin, subtotal)
        for (project, origin), subtotal in results.items()
        if _finding_key(project, origin) not in named
    ]
    yield _large("large_reads", rest, lambda origin: origin.kind == "file")
    yield _large("large_outputs", rest, lambda origin: origin.kind == "command")


def _finding_key(project: str, origin: Origin) -> tuple[FindingKind, str, str] | None:
    """Return the finding that a result would count toward, with its project and subject."""
    if origin.kind in ("file", "command"):
        kind: FindingKind = "reread" if origin.kind == "file" else "noisy"
        return (kind, project, origin.subject) if origin.is_whole and origin.subject else None
    return "large_results", "", f"{origin.tool} {origin.subject}" if origin.kind == "server" else origin.tool


def _stands_out(kind: FindingKind, subtotal: Subtotal) -> bool:
    is_large = subtotal.tokens >= _LARGE_RESULT_TOKENS * subtotal.times
    return is_large and (kind != "reread" or subtotal.times >= _REREADS)


def _large(
    kind: FindingKind, results: list[tuple[Origin, Subtotal]], selects: Callable[[Origin], bool]
) -> Finding:
    whole, by_subject = Subtotal(), dict[str, Subtotal]()
    for origin, subtotal in results:
        if origin.is_large and selects(origin):
            whole.add(subtotal)
            subtotal_of(by_subject, origin.subject * (origin.is_file or origin.is_whole)).add(subtotal)
    return _of(kind, whole, max(by_subject, key=lambda subject: by_subject[subject].usd, default=""))


def _in_places(bill: Bill, whole_usd: float) -> Iterator[Finding]:
    thinking, injected = dict[str, float](), dict[str, float]()
    for place, usd in bill.places.items():
        top, name, *_ = (*(place[2:] if place[:1] == SUBAGENTS else place), "", "")
        if top == "thinking" and name not in _LOW_EFFORTS:
            charge(thinking, name, usd)
        elif top == "injected" and name in ("hook output", "skills"):
            charge(injected, name, usd)
    if (usd := sum(thinking.values())) >= _LEAST_THINKING_SHARE * whole_usd:
        yield Finding("thinking", usd, subject=clean(*thinking) if len(thinking) == 1 else "")
    yield from (Finding("injected", usd, subject=name) for name, usd in injected.items())


def _is_changeable(part: str, label: str) -> bool:
    return part in _CHANGEABLE_PARTS or (part == "tools" and not label.startswith("built-in"))
