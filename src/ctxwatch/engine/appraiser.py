"""Turns a session's ledgers into its figures, and does the work again only when something has changed."""

import math
import os
from collections.abc import Mapping
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.agents.agent import Agent
from ctxwatch.agents.registry import AGENTS
from ctxwatch.economics.restarts import Calibration, calibrate
from ctxwatch.economics.session import Evidence, Helper, as_of, measure, steady_until
from ctxwatch.economics.terms import Terms
from ctxwatch.economics.thread import Thread
from ctxwatch.engine.books import Books
from ctxwatch.engine.fold import Fold
from ctxwatch.engine.terms import terms_of
from ctxwatch.ledger.dialect import Client, Told
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import Session


class _Appraisal(Struct):
    basis: object
    evidence: Evidence
    measured: Session
    shown: Session
    valid: tuple[float, float]  # the times between which `shown` holds


class Appraiser:
    def __init__(self, books: Books, settings: Settings) -> None:
        self.floors: dict[str, int] = {}  # by session key, as set in the monitor
        self.told: dict[str, Told] = {}  # by session key
        self._books = books
        self._calibration: tuple[object, Calibration] = (None, Calibration())
        self._settings = settings
        self._appraisals: dict[str, _Appraisal] = {}
        self._folds: dict[str, Fold] = {}
        self._threads: dict[str, tuple[object, Ledger, Thread]] = {}

    def sessions(
        self, keys: Mapping[str, bool], clients: Mapping[str, Client], now: float, until: float
    ) -> list[Session]:
        """`keys` says whether each is still loading. Then it stays as it was: half-read figures are wrong."""
        appraisals, basis = {}, (self._books.edition, until)
        if basis != self._calibration[0]:
            self._calibration = basis, calibrate(one for one in self._books.rebuilds() if one.at <= until)
        for key, is_loading in keys.items():
            known = self._appraisals.get(key)
            if not is_loading:
                appraisals[key] = self._appraise(
                    key, clients.get(self._books.headings[key].id), known, now, until
                )
            elif known:
                appraisals[key] = known
        if appraisals.keys() != self._appraisals.keys():
            members = {member for key in keys for member in self._books.families[key]}
            self._folds = {key: fold for key, fold in self._folds.items() if key in members}
            self._threads = {key: thread for key, thread in self._threads.items() if key in members}
        self._appraisals = appraisals
        return [appraisal.shown for appraisal in appraisals.values()]

    def save(self) -> None:
        for key, fold in self._folds.items():
            if (
                fold.unsaved
                and key in self._books.headings
                and not self._books.shelf.is_hidden(self._books.headings[key])
            ):
                self._books.store.cache.save(f"fold {key}", fold.unsaved)
                fold.unsaved = None

    def _appraise(
        self, key: str, client: Client | None, known: _Appraisal | None, now: float, until: float
    ) -> _Appraisal:
        thresholds = self._settings.thresholds
        basis = (
            self._books.revision(key),
            self.floors,
            self.told.get(key),
            self._calibration[1],
            client,
            until,
        )
        if known is None or known.basis != basis:
            evidence = self._gather(key, client, until)
            measured = measure(evidence, thresholds.pain)
            known = _Appraisal(basis, evidence, measured, known.shown if known else measured, (math.inf, 0))
        if not known.valid[0] <= now < known.valid[1]:
            session = as_of(known.measured, known.evidence, thresholds, now)
            known.valid = now, steady_until(session, thresholds, now)
            if session != known.shown:  # an unchanged session stays the same object, and is not drawn again
                known.shown = session
        return known

    def _gather(self, key: str, client: Client | None, until: float) -> Evidence:
        heading = self._books.headings[key]
        agent, terms = AGENTS[heading.agent], terms_of(key, self._books, self._settings)
        terms = replace(terms, floor=self.floors.get(f"{heading.agent}:{heading.id}", terms.floor))
        helpers = []
        for member in self._books.families[key][1:]:
            ledger, thread = self._thread(
                member, replace(terms_of(member, self._books, self._settings), floor=None), until
            )
            named = ledger.heading
            label = agent.describe_subagent(named.path) or named.title or named.first_prompt or named.id
            helpers.append(Helper(label, ledger, thread))
        home = agent.home_of(os.path.dirname(heading.path))
        idle = agent.idle_compaction(home, heading.versions[-1]) if heading.versions else None
        ledger, thread = self._thread(key, terms, until)

        return Evidence(
            agent.dialect,
            ledger,
            thread,
            terms,
            tuple(helpers),
            client,
            idle,
            has_transcript=key in self._books.paths,
            limits=partial(
                agent.limits,
                self._settings.environment,
                home,
                heading.cwd,
                version=(heading.versions or [""])[-1],
            ),
            settings_saved_at=_settings_saved_at(agent, home, heading.cwd),
            told=self.told.get(key),
            calibration=self._calibration[1] if agent.dialect.restarts_measured else None,
            follows=self._books.predecessors.get(key),
            client_priced=tuple(
                model
                for member in self._books.families[key]
                for model in terms_of(member, self._books, self._settings).client_priced
            ),
        )

    def _thread(self, key: str, terms: Terms, until: float) -> tuple[Ledger, Thread]:
        books = self._books
        basis = (
            books.version(key),
            books.headings[key],
            terms.fingerprint,
            min(until, books.headings[key].last_at),
        )
        if key not in self._threads or self._threads[key][0] != basis:
            whole = books.ledger(key)
            ledger = whole.until(until)
            if key not in self._folds:
                saved = (
                    books.store.cache.load(f"fold {key}", tuple[int, str, Thread])
                    if ledger.calls.pages
                    else None
                )
                self._folds[key] = Fold(saved, keeps_earlier=until < math.inf)
            thread = self._folds[key].thread(ledger.calls, books.copies(key, whole), terms)
            self._threads[key] = basis, ledger, thread
        return self._threads[key][1:]


def _settings_saved_at(agent: Agent, home: str | None, cwd: str) -> float:
    paths = agent.settings_files(home, cwd)
    return max((os.path.getmtime(path) for path in paths if os.path.isfile(path)), default=0.0)
