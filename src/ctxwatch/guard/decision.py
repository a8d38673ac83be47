"""Decides what a hook does with a prompt or a finished batch of tools, and records it."""

import os
import time

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.agents.agent import Agent
from ctxwatch.agents.catalog import Catalog
from ctxwatch.clients.hooks import TIMEOUT_SECONDS, Presence
from ctxwatch.economics.alerts import AlertEvent
from ctxwatch.economics.days import start_of_day
from ctxwatch.economics.moves import over_clear
from ctxwatch.engine.engine import Engine
from ctxwatch.ledger.call import FIVE_MINUTES
from ctxwatch.ledger.ledger import LedgerInfo
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import Day, Intervention, InterventionKind, Run
from ctxwatch.store.store import Store

_READING_SECONDS = TIMEOUT_SECONDS / 2
_WRITE_DELAY_SECONDS = 0.15  # the client writes a tool's result about 0.1 s after it starts the hook
_BUSY_SECONDS = 3  # the prompt itself makes the client busy
_Opened = tuple[Engine, str]  # with the key of the hook's session


class Decision(Struct, frozen=True):
    """What the guard does, and the figures behind it."""

    done: tuple[Intervention, ...]  # a prompt can be held for two reasons at once
    run: Run | None = None
    alert: AlertEvent | None = None


class Guard:
    """For one call of a hook. It may raise anything, and the caller must then let the work go on."""

    def __init__(
        self, agent: Agent, session_id: str, path: str, settings: Settings, store: Store, began_at: float
    ) -> None:
        """`began_at` is the monotonic time at which the hook started."""
        self.info = LedgerInfo(agent.dialect.name, session_id)
        self.checked: tuple[_Opened, Run] | None = None  # these two are what the last decision rested on
        self.day: Day | None = None
        self._agent = agent
        self._path = path
        self._settings = replace(settings, as_model=None, since=0)
        self._store = store
        self._log = store.guard
        self._deadline = began_at + _READING_SECONDS
        self._now = time.time()
        self._called_at = self._now - (time.monotonic() - began_at)

    def after_tools(self) -> Decision | None:
        if not os.path.exists(self._path):
            raise OSError(
                "a session has no transcript, as with --no-session-persistence, so it is not guarded"
            )
        decision, run = self._stop("stopped"), self.checked[1] if self.checked else None
        if decision is None and run and run.repeats + 1 == run.repeat_limit:
            time.sleep(max(0, self._now + _WRITE_DELAY_SECONDS - time.time()))
            decision = self._stop("stopped")
        return decision

    def before_prompt(self, prompt: str, presence: Presence) -> Decision | None:
        key = self.info.key
        if presence != "headless" and self._log.is_sent_again(key, prompt, self._now):
            if not self._agent.is_automatic(prompt, ()) and (day := self._spent_day()):
                self._log.exempt(key, day.began_at)
            return None
        opened = self._open(alone=True)
        scheduled = opened[0].ledgers.open(opened[1]).scheduled if opened else ()
        if self._agent.is_automatic(prompt, scheduled):
            if decision := self._stop("turned away"):
                self._log.note_refusal(key, prompt, self._now)
            return decision
        day = self._spent_day()
        if presence == "headless":
            return self._stop_for_day("turned away", day, "") if day else None
        if self._client_is_busy():  # the client would not show why a prompt was held
            if day and self._log.has(self._for_day("stopped", day, key)):
                self._log.exempt(key, day.began_at)
            return None
        holds = [self._cold_prompt(opened) if opened and presence == "keyboard" else None]
        holds += [self._for_day("held", day, key)] if day else []
        if held := tuple(hold for hold in holds if hold and self._log.add(hold)):
            return Decision(held, alert=AlertEvent.of_day(day, self._now) if day else None)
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

    def _stop(self, kind: InterventionKind) -> Decision | None:
        if (opened := self._open(alone=False)) and (run := opened[0].runs.current(opened[1])):
            self.checked = opened, run
            if run.broken:
                done = Intervention(
                    kind,
                    run.broken,
                    self._now,
                    opened[1],
                    run.began_at,
                    run.cost_usd,
                    run.budget_usd,
                    run.repeats,
                    run.repeat_limit,
                )
                return self._decided(done, AlertEvent.of_run(opened[1], run, self._now), run)
        day = self._spent_day()
        return self._stop_for_day(kind, day, self.info.key) if day else None

    def _stop_for_day(self, kind: InterventionKind, day: Day, session: str) -> Decision:
        self._log.check_writable()  # or the prompt that lets the session go on could not be recorded
        return self._decided(self._for_day(kind, day, session), AlertEvent.of_day(day, self._now))

    def _decided(self, done: Intervention, alert: AlertEvent, run: Run | None = None) -> Decision:
        self._log.add_stop(done)
        return Decision((done,), run, alert)

    def _for_day(self, kind: InterventionKind, day: Day, session: str) -> Intervention:
        return Intervention(kind, "day", self._now, session, day.began_at, day.cost_usd, day.budget_usd)

    def _cold_prompt(self, opened: _Opened) -> Intervention | None:
        (engine, key), least = opened, self._settings.guard.cold
        latest = next(reversed(engine.ledgers.open(key).calls.recent.values()), None)
        if least is None or latest is None or self._now - latest.started < FIVE_MINUTES:
            return None  # no cache lasts less, and the figures take time to make
        session = next(session for session in engine.snapshot(self._now).sessions if session.key == key)
        engine.save()
        carry_on, clear = session.move("continue"), session.move("clear")
        if not (session.cache.state == "cold" and carry_on and clear and over_clear(session.moves) >= least):
            return None
        return Intervention(
            "held", "cold", self._now, key, session.last_call_at or 0, carry_on.cost_usd, clear.cost_usd
        )

    def _spent_day(self) -> Day | None:
        """Return the day if its budget is spent, unless a person has sent this session on past that."""
        if self._settings.guard.day is None or self._log.is_exempt(self.info.key, start_of_day(self._now)):
            return None
        folders = [*self._settings.folders, *filter(os.path.isdir, [os.path.dirname(self._path)])]
        engine, _ = self._read(Catalog.of((), folders))
        self.day = engine.days.today(self._now) if engine.days else None
        return self.day if self.day and self.day.is_spent else None

    def _open(self, alone: bool) -> _Opened | None:
        """Read the session's transcript, with its subagents' unless `alone`. A new session has none yet."""
        if not os.path.exists(self._path):
            return None
        engine, sessions = self._read(Catalog([self._path], alone=alone))
        if why := engine.sources.unreadable.get(os.path.abspath(self._path)):
            raise OSError(f"{self._path}: {why}")
        if not (named := [session for session in sessions if engine.index.is_named(session)]):
            return None
        self.info = engine.index.infos[named[0]]
        return engine, named[0]

    def _read(self, catalog: Catalog) -> tuple[Engine, list[str]]:
        history = self._store.history
        for _ in range(2):  # if time runs out, another hook may have saved the rest
            engine = Engine(catalog, self._settings, self._store, with_stacks=False)
            sessions = engine.read_all(self._now, self._deadline)
            engine.save()
            # The history knows which of a fork's calls are copies, so without it a run can look dearer.
            if history.problem:
                raise OSError(f"{history.path}: {history.problem}")
            if sessions is not None:
                return engine, sessions
        raise TimeoutError("the transcripts were too long to read in time; the next hook goes on from there")
