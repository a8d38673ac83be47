"""Decides whether a hook holds a prompt, stops a run or lets the work go on, and records what it did."""

import os
import time
from typing import assert_never

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.agents.agent import Agent
from ctxwatch.agents.catalog import Catalog
from ctxwatch.clients.hooks import TIMEOUT_SECONDS, Presence
from ctxwatch.economics.alerts import AlertEvent
from ctxwatch.economics.days import start_of_day
from ctxwatch.economics.plans import STALE_AFTER_SECONDS
from ctxwatch.engine.logins import login_at
from ctxwatch.engine.session_engine import SessionEngine
from ctxwatch.ledger.call import FIVE_MINUTES
from ctxwatch.ledger.ledger import LedgerInfo
from ctxwatch.rules.registry import COLD_PROMPT_RULES, DAY_RULES, STOPPING_RUN_RULES, limits_the_day
from ctxwatch.rules.rule import GuardLimits, Headroom, first_breach, least_headroom
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import Breach, Day, Intervention, InterventionKind, Run
from ctxwatch.store.store import Store

_READING_SECONDS = TIMEOUT_SECONDS / 2
_WRITE_DELAY_SECONDS = 0.15  # the client writes a tool's result about 0.1 s after it starts the hook
_BUSY_SECONDS = 3  # a client that became busy this recently is busy with the prompt itself


class Decision(Struct, frozen=True):
    """A decision to hold a prompt or stop a session, with the run at fault and the alert to send."""

    interventions: tuple[Intervention, ...]  # a prompt can be held for two reasons at once
    run: Run | None = None
    alert: AlertEvent | None = None


class OpenSession(Struct, frozen=True):
    """The hook's session, with an engine that has read its transcript."""

    engine: SessionEngine
    key: str


class Guard:
    """Makes the decision for one call of a hook. If it raises, the caller must let the work go on."""

    def __init__(
        self, agent: Agent, session_id: str, path: str, settings: Settings, store: Store, began_at: float
    ) -> None:
        """`began_at` is the monotonic time at which the hook started."""
        self.info = LedgerInfo(agent.dialect.name, session_id)
        self.checked: OpenSession | None = None  # set once the session's run has been checked
        self._run: Run | None = None
        self._day: Day | None = None
        self._agent = agent
        self._path = path
        self._settings = replace(settings, as_model=None, since=0)
        self._store = store
        self._log = store.guard
        self._deadline = began_at + _READING_SECONDS
        self._now = time.time()
        self._called_at = self._now - (time.monotonic() - began_at)

    @property
    def headroom(self) -> Headroom:
        """How far the run and the day that were last judged are from breaking any rule."""
        in_run = least_headroom(STOPPING_RUN_RULES, self._run, self._limits) if self._run else Headroom()
        in_day = least_headroom(DAY_RULES.values(), self._day, self._limits) if self._day else Headroom()
        return in_run.least(in_day)

    def after_tools(self) -> Decision | None:
        if not os.path.exists(self._path):
            raise OSError(
                "a session has no transcript, as with --no-session-persistence, so it is not guarded"
            )
        decision = self._stop_if_over_limit("stopped")
        if decision is None and self.headroom.failures == 1:  # the deciding failure may not be written yet
            time.sleep(max(0, self._now + _WRITE_DELAY_SECONDS - time.time()))
            decision = self._stop_if_over_limit("stopped")
        return decision

    def before_prompt(self, prompt: str, presence: Presence) -> Decision | None:
        key = self.info.key
        if presence != "headless" and self._log.is_sent_again(key, prompt, self._now):
            if not self._agent.is_automatic(prompt, ()) and (day := self._day_over_limit()):
                self._log.exempt(key, day.began_at)
            return None
        session = self._open(alone=True)
        scheduled = session.engine.ledgers.open(session.key).scheduled if session else ()
        if self._agent.is_automatic(prompt, scheduled):
            if decision := self._stop_if_over_limit("turned away"):
                self._log.note_refusal(key, prompt, self._now)
            return decision
        match presence:
            case "headless":
                return self._stop_for_day("turned away", session_key="") or self._refuse_for_plan()
            case "keyboard":
                return self._hold(key, session)
            case "unknown":  # the client may not give a held prompt back, so a cold cache is no reason
                return self._hold(key, None)
            case _:
                assert_never(presence)

    @property
    def _limits(self) -> GuardLimits:
        return self._settings.guard_limits_for(self.info)

    def _hold(self, key: str, session: OpenSession | None) -> Decision | None:
        """Hold a person's prompt, once for each reason.

        Sending a prompt again after a hold for the daily budget exempts the session for that day. With no
        `session`, the prompt is not held for an expired cache.
        """
        day = self._day_over_limit()
        if self._client_is_busy():  # the client would not show why a prompt was held
            if day and self._log.has(self._for_day("stopped", day, key)):
                self._log.exempt(key, day.began_at)
            return None
        holds = [session and self._cold_hold(session), day and self._for_day("held", day, key)]
        if new_holds := tuple(hold for hold in holds if hold and self._log.add(hold)):
            return Decision(new_holds, alert=AlertEvent.of_day(day, self._now) if day else None)
        if day:
            self._log.exempt(key, day.began_at)
        return None

    def _client_is_busy(self) -> bool:
        """Tell whether the client was busy before this prompt came."""
        home = self._agent.home_of(os.path.dirname(self._path))
        client = self._agent.clients(home, self.info.id).get(self.info.id) if home else None
        return (
            client is not None
            and client.status == "busy"
            and (client.since or 0) < self._called_at - _BUSY_SECONDS
        )

    def _stop_if_over_limit(self, kind: InterventionKind) -> Decision | None:
        """Stop the session if its run or the day breaks a rule."""
        session = self._open(alone=False)
        if session and session.engine.runs.plan:
            session.engine.runs.plan.refresh(self._now)
        if session and (run := session.engine.runs.current(session.key)):
            self.checked, self._run = session, run
            if run.breach:
                intervention = self._for_run(kind, run, run.breach, session.key)
                self._log.add_stop(intervention)
                return Decision((intervention,), run, AlertEvent.of_run(session.key, run, self._now))
        return self._stop_for_day(kind, self.info.key)

    def _stop_for_day(self, kind: InterventionKind, session_key: str) -> Decision | None:
        if (day := self._day_over_limit()) is None:
            return None
        self._log.check_writable()  # or the prompt that lets the session go on could not be recorded
        intervention = self._for_day(kind, day, session_key)
        self._log.add_stop(intervention)
        return Decision((intervention,), alert=AlertEvent.of_day(day, self._now))

    def _refuse_for_plan(self) -> Decision | None:
        """Turn a headless prompt away at the plan's limit. Nobody typed it, so it cannot mean "go on"."""
        if (limit := self._limits["plan"]) is None:
            return None
        from ctxwatch.economics.plan_meter import meters_by_login

        login = self._agent.dialect.name, login_at(self._agent, os.path.dirname(os.path.abspath(self._path)))
        meter = meters_by_login(self._store.readings(self._now - STALE_AFTER_SECONDS), limit).get(login)
        if not (windows := meter and meter.reached(self._now)):
            return None
        began_at = min(window.ends_at - 60 * window.minutes for window in windows)  # one alert for a window
        run = Run(began_at, calls=0, cost_usd=None, repeats=0, plan_windows=windows)
        breach = Breach("plan", limit)
        intervention = self._for_run("turned away", run, breach, session_key="")
        self._log.add_stop(intervention)
        return Decision((intervention,), alert=AlertEvent.of_run("", replace(run, breach=breach), self._now))

    def _for_run(self, kind: InterventionKind, run: Run, breach: Breach, session_key: str) -> Intervention:
        repeat_limit = self._limits["repeats"]
        return Intervention(
            kind=kind,
            rule=breach.rule,
            at=self._now,
            session=session_key,
            began_at=run.began_at,
            usd=run.cost_usd,
            limit_usd=run.budget_usd,
            repeats=run.repeats,
            repeat_limit=None if repeat_limit is None else int(repeat_limit),
            limit=breach.limit,
            plan_windows=run.plan_windows,
        )

    def _for_day(self, kind: InterventionKind, day: Day, session_key: str) -> Intervention:
        assert day.breach, "only a day that breaks a rule is acted on"
        rule, limit = day.breach.rule, day.breach.limit
        return Intervention(
            kind, rule, self._now, session_key, day.began_at, usd=day.cost_usd, limit_usd=limit, limit=limit
        )

    def _cold_hold(self, session: OpenSession) -> Intervention | None:
        """Return a hold if the session's prompt cache has expired, and going on would break a rule."""
        engine, key, limits = session.engine, session.key, self._limits
        latest = engine.ledgers.open(key).calls.last
        is_off = all(limits[rule.name] is None for rule in COLD_PROMPT_RULES)
        if is_off or latest is None or self._now - latest.started < FIVE_MINUTES:
            return None  # no prompt cache expires sooner, and the figures take time to make
        figures = next(each for each in engine.sessions(self._now) if each.key == key)
        engine.save()
        prompt = figures.cold_prompt
        if prompt is None or (breach := first_breach(COLD_PROMPT_RULES, prompt, limits)) is None:
            return None
        idle_since = figures.last_call_at or 0
        return Intervention(
            "held",
            breach.rule,
            self._now,
            key,
            idle_since,
            usd=prompt.carry_on_usd,
            limit_usd=prompt.clear_usd,
        )

    def _day_over_limit(self) -> Day | None:
        """Return today's spending if it breaks a rule, unless a person has exempted this session."""
        if not limits_the_day(self._settings.guard) or self._log.is_exempt(
            self.info.key, start_of_day(self._now)
        ):
            return None
        folders = [*self._settings.folders, *filter(os.path.isdir, [os.path.dirname(self._path)])]
        engine, _ = self._read(Catalog.of((), folders))
        self._day = engine.days.today(self._now) if engine.days else None
        return self._day if self._day and self._day.breach else None

    def _open(self, alone: bool) -> OpenSession | None:
        """Read the session's transcript, with its subagents' unless `alone`. A new session has none yet."""
        if not os.path.exists(self._path):
            return None
        engine, sessions = self._read(Catalog([self._path], alone=alone, agent=self._agent))
        if why := engine.sources.unreadable.get(os.path.abspath(self._path)):
            raise OSError(f"{self._path}: {why}")
        if not (named := [session for session in sessions if engine.index.is_named(session)]):
            return None
        self.info = engine.index.infos[named[0]]
        return OpenSession(engine, named[0])

    def _read(self, catalog: Catalog) -> tuple[SessionEngine, list[str]]:
        history = self._store.history
        for _ in range(2):  # if time runs out, another hook may have saved the rest
            engine = SessionEngine(catalog, self._settings, self._store)
            sessions = engine.read_all(self._now, self._deadline)
            engine.save()
            if history.problem:
                self._log.note_fault(f"{history.path}: {history.problem}, so only transcripts are counted")
            if sessions is not None:
                return engine, sessions
        raise TimeoutError("the transcripts were too long to read in time; the next hook goes on from there")
