"""Records the guard's holds and stops, the prompts and sessions that it lets through, and its last fault."""

import os
import time
from collections.abc import Container
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.rules.registry import RULE_NAMED
from ctxwatch.snapshot import Intervention
from ctxwatch.store.records import Records, name_for

RESEND_SECONDS = 20
_KEEP_SECONDS = 90 * 86_400
_NOTES_KEEP_SECONDS = 2 * 86_400
_LATEST_SECONDS = 86_400
_FAULT = "guard-fault.json"


class Fault(Struct, frozen=True):
    """Why a hook let the work go on unchecked."""

    at: float
    reason: str


class GuardLog:
    """The guard's records, as small files in the state folder.

    With no folder, the log is empty and must not be written. A failed write raises `OSError`.
    """

    def __init__(self, state_folder: str | None = None) -> None:
        self._is_kept = state_folder is not None
        self._state = Records(state_folder or "")
        self._interventions = Records(os.path.join(state_folder or "", "guard"))
        self.folder = self._interventions.folder
        self._notes = Records(os.path.join(state_folder or "", "prompts"))
        self._hook_runs = Records(os.path.join(state_folder or "", "hooks"))
        self._latest: tuple[int, list[Intervention]] = (0, [])  # with the folder's time when they were read

    def add(self, intervention: Intervention) -> bool:
        """Record an intervention once, however many hooks make it, and return whether this call did."""
        if is_first := self._interventions.add(_name_of(intervention), intervention):
            self._interventions.remove_older(_KEEP_SECONDS)
            self._notes.remove_older(_NOTES_KEEP_SECONDS)
        return is_first

    def add_stop(self, intervention: Intervention) -> None:
        """Record a stop, or if it is on record already, that it has been made again."""
        if not self.add(intervention) and (
            first := self._interventions.get(_name_of(intervention), Intervention)
        ):
            with suppress(OSError):  # the stop must still be made if the disk has filled since
                self._interventions.put(_name_of(intervention), replace(first, again_at=intervention.at))

    def has(self, intervention: Intervention) -> bool:
        return self._interventions.get(_name_of(intervention), Intervention) is not None

    def check_writable(self) -> None:
        self._notes.put("check", True)

    def since(self, at: float) -> list[Intervention]:
        """List the interventions from that time on, oldest first."""
        names = self._interventions.written_since(at - 1) if self._is_kept else []
        found = (self._interventions.get(name, Intervention) for name in names if not name.startswith("."))
        return sorted(
            (
                _with_limit(intervention)
                for intervention in found
                if intervention and intervention.at >= at and intervention.rule in RULE_NAMED
            ),
            key=lambda intervention: intervention.at,
        )

    def latest_stops(self, now: float) -> dict[str, Intervention]:
        """Return each session's latest stop in the last day. The files are read only after a change."""
        try:
            changed_at = os.stat(self._interventions.folder).st_mtime_ns if self._is_kept else 0
        except OSError:
            changed_at = 0
        if changed_at != self._latest[0]:
            self._latest = changed_at, self.since(now - _LATEST_SECONDS)
        recent = (
            intervention for intervention in self._latest[1] if intervention.at >= now - _LATEST_SECONDS
        )
        return {intervention.session: intervention for intervention in recent if intervention.kind != "held"}

    def forget(self, sessions: Container[str] | None) -> None:
        """Remove the interventions in these sessions, or with None in every session."""
        for name in self._interventions.names() if self._is_kept else ():
            intervention = self._interventions.get(name, Intervention)
            if sessions is None or (intervention and intervention.session in sessions):
                self._interventions.remove(name)

    def note_forgotten_spending(self, day: float, usd_by_ledger: dict[str, float]) -> None:
        """Keep what forgotten ledgers cost on the day that began then, since its budget must still hold."""
        if self._is_kept and usd_by_ledger:
            self._notes.remove_older(_NOTES_KEEP_SECONDS)
            self._notes.put(name_for("forgotten", day), self.forgotten_spending(day) | usd_by_ledger)

    def forgotten_spending(self, day: float) -> dict[str, float]:
        return (self._is_kept and self._notes.get(name_for("forgotten", day), dict[str, float])) or {}

    def note_refusal(self, session: str, prompt: str, now: float) -> None:
        self._notes.put(name_for(session, prompt.strip()), now)

    def is_sent_again(self, session: str, prompt: str, now: float) -> bool:
        refused_at = self._notes.get(name_for(session, prompt.strip()), float)
        return refused_at is not None and abs(now - refused_at) <= RESEND_SECONDS

    def exempt(self, session: str, day: float) -> None:
        """Let a session go on past the daily budget. `day` is the time at which the day began."""
        self._notes.add(name_for(session, day), True)

    def is_exempt(self, session: str, day: float) -> bool:
        return bool(self._notes.get(name_for(session, day), bool))

    def note_hook_ran(self, session_id: str, now: float) -> None:
        """Note the time, unless a later one is noted: calls from before a step of the clock were seen too."""
        if (earlier := self.hook_ran_at(session_id)) is None:
            self._hook_runs.remove_older(_NOTES_KEEP_SECONDS)
        self._hook_runs.put(name_for(session_id), max(now, earlier or 0))

    def hook_ran_at(self, session_id: str) -> float | None:
        return self._hook_runs.get(name_for(session_id), float) if self._is_kept else None

    def note_fault(self, reason: str) -> None:
        self._state.put(_FAULT, Fault(time.time(), reason))

    def last_fault(self) -> Fault | None:
        return self._state.get(_FAULT, Fault) if self._is_kept else None


def _with_limit(intervention: Intervention) -> Intervention:
    """Fill in a stop's limit, which release 0.3.0 recorded only in a field for each rule."""
    if intervention.limit is not None or intervention.rule == "cold":
        return intervention
    is_count = intervention.rule == "repeats"
    return replace(intervention, limit=intervention.repeat_limit if is_count else intervention.limit_usd)


def _name_of(intervention: Intervention) -> str:
    """Return an intervention's file name, which is the same for repeats of one intervention.

    A stop at a raised limit counts as new, but a prompt to an expired cache is held only once.
    """
    return name_for(
        intervention.session, intervention.kind, intervention.rule, intervention.began_at, intervention.limit
    )
