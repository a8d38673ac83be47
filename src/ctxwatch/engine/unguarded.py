"""Finds the sessions that the guard does not protect although it is on, from evidence and not from settings.

A client can skip its hooks for reasons that are in no file. So each hook notes that it ran, and a session is
unguarded if it has gone on from its tools with no such note.
"""

import math
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import takewhile

from ctxwatch.agents.registry import AGENTS
from ctxwatch.economics.days import DAY_SECONDS
from ctxwatch.engine.access import LedgerAccess
from ctxwatch.ledger.ledger import LedgerInfo
from ctxwatch.rules.registry import DAY_RULES, STOPPING_RUN_RULES, AnyRule
from ctxwatch.safe_text import clean
from ctxwatch.snapshot import Unguarded, UnguardedSession
from ctxwatch.system.folders import cache_file_for, journal_folder

_PICK_UP_SECONDS = 5  # for an open session to notice new hooks
_BETWEEN_NOTES_SECONDS = 130  # only a full check leaves a note, and one is made at least every two minutes


def unguarded_sessions(access: LedgerAccess) -> Iterator[UnguardedSession]:
    """Yield the sessions of the last day that were unguarded, the latest first."""
    infos = sorted(map(access.index.infos.__getitem__, access.index.families), key=lambda info: -info.last_at)
    for info in takewhile(lambda info: info.last_at >= time.time() - DAY_SECONDS, infos):
        if why := why_unguarded(access, info.key, access.guard_set_at(info.key)):
            yield UnguardedSession(clean(info.id), info.name, why)


def why_unguarded(access: LedgerAccess, key: str, set_at: float | None) -> Unguarded | None:
    """Say why the guard would not have stopped a session in its latest calls, though it was on by then.

    `set_at` is from `LedgerAccess.guard_set_at`.
    """
    a_day_ago = time.time() - DAY_SECONDS  # older notes are removed
    if set_at is None or key not in access.index.paths or not _why_since(access, key, a_day_ago):
        return None
    info = access.index.infos[key]
    on_since = min(set_at, _turned_on_at(info))
    if info.first_at < on_since:
        on_since += _PICK_UP_SECONDS
    return _why_since(access, key, max(on_since, a_day_ago))


def _turned_on_at(info: LedgerInfo) -> float:
    """Return when `guard --on` last changed the settings of a session's client, which may be long before."""
    from ctxwatch.clients.hooks import PURPOSE
    from ctxwatch.clients.journal import Journal  # a guarded session's status line never gets here

    agent = AGENTS[info.agent]
    files = agent.settings_files(agent.home_of(os.path.dirname(info.path)), info.cwd)
    entries = (
        entry
        for path in files
        for entry in Journal(journal_folder()).entries(PURPOSE, agent.settings.file(path))
    )
    return max((entry.at for entry in entries), default=math.inf)


def _why_since(access: LedgerAccess, key: str, since: float) -> Unguarded | None:
    ledger = access.ledgers.open(key)
    copies = access.ledgers.copies(key, ledger)
    calls = [
        call
        for call in ledger.calls.recent.values()
        if call.role == "thread" and call.started > since and not call.copied and call.key not in copies
    ]
    # Until a fork is used, it may pass for the session that it copied, whose hooks made its calls.
    hook_ran_at = _hook_ran_at(access, [key]) or _hook_ran_at(access, access.index.overlapping(key))
    if _has_missed_hooks([call.started for call in calls if call.trigger == "tool"], hook_ran_at):
        return "no hook"
    is_unpriced = calls and access.pricing(key, as_used=True).price_of(calls[-1].model) is None
    limits = access.settings.guard_limits_for(access.index.infos[key])
    stopping: list[AnyRule] = [*STOPPING_RUN_RULES, *DAY_RULES.values()]
    has_budget = any(rule.is_in_dollars and limits[rule.name] is not None for rule in stopping)
    return "no price" if is_unpriced and has_budget else None


def _has_missed_hooks(calls_after_tools: list[float], hook_ran_at: float | None) -> bool:
    if hook_ran_at is None:
        return bool(calls_after_tools)
    # One miss in a session whose hooks have run proves little: the client may have cut that hook short.
    return sum(at > hook_ran_at + _BETWEEN_NOTES_SECONDS for at in calls_after_tools) >= 2


def _hook_ran_at(access: LedgerAccess, keys: Iterable[str]) -> float | None:
    """Return when a hook last left a trace. Those of release 0.3.0 leave only their saved headroom."""
    traces = []
    for info in map(access.index.infos.__getitem__, keys):
        traces.append(access.store.guard.hook_ran_at(info.id))
        with suppress(OSError):
            traces.append(os.path.getmtime(cache_file_for(info.path, "headroom")))
    return max(filter(None, traces), default=None)
