"""Turns a session's files into its figures, and does the work again only when something has changed."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.agents.registry import AGENTS
from ctxwatch.economics.session import Evidence, Helper, as_of, measure
from ctxwatch.economics.terms import Terms
from ctxwatch.engine.family import Family
from ctxwatch.ledger.dialect import Client
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import Session

_SETTLED_AFTER_SECONDS = 2 * 3_600  # by then no cache is warm and the rate is zero
_SETTLED_REFRESH_SECONDS = 60


class _Appraisal(Struct):
    basis: object
    evidence: Evidence
    measured: Session
    shown: Session
    shown_at: float


class Appraiser:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._appraisals: dict[str, _Appraisal] = {}

    def sessions(
        self, families: list[Family], clients: Mapping[str, Client], floors: Mapping[str, int], now: float
    ) -> list[Session]:
        """A session that is still loading is left as it was, or out: half-read figures would be wrong."""
        appraisals = {}
        for family in families:
            main = family.main
            terms = self._settings.terms_for(main.heading.cwd)
            terms = replace(terms, floor=floors.get(f"{main.heading.agent}:{main.heading.id}", terms.floor))
            known = self._appraisals.get(main.path)
            if not family.is_loading:
                appraisals[main.path] = self._appraise(
                    family, terms, clients.get(main.heading.id), known, now
                )
                continue
            main.thread(terms)  # keeps the fold level with the reading, so that both are saved part-way
            if known:
                appraisals[main.path] = known
        self._appraisals = appraisals
        return [appraisal.shown for appraisal in appraisals.values()]

    def _appraise(
        self, family: Family, terms: Terms, client: Client | None, known: _Appraisal | None, now: float
    ) -> _Appraisal:
        thresholds = self._settings.thresholds
        basis = [(track, track.revision) for track in family.tracks], terms.floor, client
        if known is None or known.basis != basis:
            evidence = _gather(family, terms, client)
            measured = measure(evidence, thresholds.pain)
            return _Appraisal(basis, evidence, measured, as_of(measured, evidence, thresholds, now), now)
        settled = min(now, known.shown_at) - known.measured.last_active_at > _SETTLED_AFTER_SECONDS
        if not settled or abs(now - known.shown_at) > _SETTLED_REFRESH_SECONDS:
            session = as_of(known.measured, known.evidence, thresholds, now)
            known.shown_at = now
            if session != known.shown:  # an unchanged session stays the same object, and is not drawn again
                known.shown = session
        return known


def _gather(family: Family, terms: Terms, client: Client | None) -> Evidence:
    main = family.main
    agent, versions = AGENTS[main.heading.agent], main.heading.versions
    thread = main.thread(terms)
    helpers = tuple(
        Helper(
            agent.describe_subagent(track.path) or track.heading.title or track.heading.id,
            track.ledger,
            track.thread(replace(terms, floor=None), copies),
        )
        for track, copies in family.helpers_with_copies()
    )
    idle = agent.idle_compaction(agent.home_of(main.path), versions[-1]) if versions else None
    return Evidence(main.path, agent.dialect, main.ledger, thread, terms, helpers, client, idle)
