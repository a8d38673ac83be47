"""Finds the windows of a subscription that count against each live run under the guard's `plan` rule."""

from functools import partial

from ctxwatch.economics.plan_meter import PlanMeter, meters_by_login
from ctxwatch.economics.plans import LOOK_BACK_SECONDS, STALE_AFTER_SECONDS
from ctxwatch.engine.access import LedgerAccess
from ctxwatch.engine.logins import Login, login_of
from ctxwatch.engine.memo import Memo
from ctxwatch.snapshot import PlanWindow


class PlanWindows:
    """Follows each login's plan readings. Older ones are loaded only once a window is at the limit."""

    def __init__(self, access: LedgerAccess, limit: float) -> None:
        self._at_the_limit: dict[Login, tuple[PlanWindow, ...]] = {}
        self._access = access
        self._limit = limit
        self._now = 0.0
        self._with_earlier_readings = Memo[dict[Login, PlanMeter]]()

    def refresh(self, now: float) -> dict[Login, tuple[PlanWindow, ...]]:
        """Take in the latest readings, and return each login's windows that are at the limit."""
        self._now, recent = now, self._meters(now - STALE_AFTER_SECONDS)
        self._at_the_limit = {
            login: windows for login, meter in recent.items() if (windows := meter.reached(now))
        }
        return self._at_the_limit

    def against_run(self, session: str, began_at: float) -> tuple[PlanWindow, ...]:
        """Return the windows at the limit in which nobody has typed to let this session go on."""
        access, since = self._access, self._now - LOOK_BACK_SECONDS
        info = access.index.infos[session]
        if (login := (info.agent, login_of(info) or "")) not in self._at_the_limit:
            return ()
        meters = self._with_earlier_readings.get(None, self._at_the_limit, partial(self._meters, since))
        stops = [stop for stop in access.store.guard.since(since) if stop.session == session]
        earlier, _ = access.ledgers.open(session).calls.until(began_at)
        return meters[login].reached(
            self._now,
            last_run_ended_at=max(
                (call.at for call in earlier.from_page(max(0, len(earlier.pages) - 1))), default=0
            ),
            stopped_for=[
                window for stop in stops if stop.began_at != began_at for window in stop.plan_windows
            ],
        )

    def _meters(self, since: float) -> dict[Login, PlanMeter]:
        in_transcripts = (each for batch in self._access.sources.readings.values() for each in batch)
        readings = [*self._access.store.readings(since), *in_transcripts]
        return meters_by_login((each for each in readings if each.seen_at >= since), self._limit)
