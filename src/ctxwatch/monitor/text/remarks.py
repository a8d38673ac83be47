"""Words and ranks the one-line notes in a session's panel, which shows as many as fit.

The pressing notes cover: a guard that does not act, the cache's lifetime, the price of a resume, a recent
clear, the context limit, a costly loop, a missing price, the fastest spender, and what restarts saved or
would have saved. The other notes cover: a restart of unknown saving, any other loop, the next call's price,
and the share of a plan.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ctxwatch import figures
from ctxwatch.economics import loops
from ctxwatch.monitor.text import wants
from ctxwatch.monitor.text.entries import SessionEntry
from ctxwatch.render import advice, phrases, plans, runs
from ctxwatch.render.lines import DANGER, MUTED, WARNING


class Remark(NamedTuple):
    """One fact about a session, in wordings of several lengths, longest first."""

    wordings: tuple[str, ...]
    style: str = MUTED
    is_urgent: bool = False  # so it may cut the session's own words short


def headline_remark(entry: SessionEntry, now: float) -> Remark | None:
    """Choose the one remark for a card or a line, which has no cache clock and no edge for the action."""
    session = entry.session
    is_in_banner = entry.reason_in_banner and session.advice and session.advice.kind == "expiring"
    if phrases.is_at_risk(session, now) and not (is_in_banner or entry.muted):
        soon, stake = phrases.cold_in(session, now), figures.about(session.cache.stake_usd)
        return Remark((f"cache {soon}, {stake} at stake", f"{soon} {stake}", soon), f"bold {WARNING}", True)
    its_advice = entry.advice_for_panel if entry.is_live else None
    if its_advice and advice.is_tail(session):
        return Remark(tuple(advice.actions(session, its_advice)), WARNING)
    if its_advice and its_advice.kind == "cold" and not entry.reason_in_banner:
        price = figures.about(session.cache.cold_call_usd)
        return Remark((f"cache cold: next call {price}", f"next call {price}"), WARNING)
    return next(pressing_remarks(entry, now), None)


def pressing_remarks(entry: SessionEntry, now: float) -> Iterator[Remark]:
    """Yield the remarks that are worth some of the room for the session's own words."""
    session = entry.session
    if session.unguarded:
        yield Remark(tuple(runs.unguarded(session.unguarded)), f"bold {DANGER}", is_urgent=True)
    if session.status != "closed":
        for note in phrases.clock_notes(session, now):
            yield Remark((note,), WARNING if session.cache.ttl_dropped else MUTED)
    if not entry.is_live and session.resume and (prices := wants.price_of_coming_back(session)):
        yield Remark(tuple(prices))
    if session.follows and not session.calls:
        yield Remark(("just cleared",))
    if entry.has_advice and entry.is_live:
        yield from _warnings(entry)
    if session.unpriced_models:
        model = session.unpriced_models[0]
        assumed = ": ratios assumed" if session.cycle.assumed_prices else ""
        wordings = f"no price for {model}{assumed}, see doctor", f"no price{assumed}, see doctor"
        yield Remark((*wordings, "no price, see doctor"), WARNING)
    if entry.spends_most:
        yield Remark(("spending fastest",), WARNING)
    if entry.has_advice and (excess := advice.overpaid(session)):
        yield Remark((f"restarts would have saved {excess}",), "")
    if (restart := phrases.latest_restart(session)) and restart.net_usd is not None:
        yield Remark(
            tuple(phrases.restart_result(session, restart)), "green" if restart.net_usd > 0 else MUTED
        )


def other_remarks(entry: SessionEntry, now: float) -> Iterator[Remark]:
    """Yield the remarks that only a tall panel has room for."""
    session = entry.session
    if session.status == "closed":
        return
    if (restart := phrases.latest_restart(session)) and restart.net_usd is None:
        yield Remark(tuple(phrases.restart_result(session, restart)))
    loop, is_advised_on = session.loop, session.advice and session.advice.kind == "loop"
    if loop and not is_advised_on and (loop.firings == 1 or loops.is_running(loop, now)):
        yield Remark(tuple(phrases.loop_summary(loop)))
    found = [phrases.next_call(session)]
    found += [plans.share(session.plan), plans.points(session.plan)] if session.plan else []
    yield from (Remark(tuple(wordings)) for wordings in found if any(wordings))


def _warnings(entry: SessionEntry) -> Iterator[Remark]:
    """Yield the reasons for the session's advice that neither the banner nor its own figures give."""
    session = entry.session
    assert session.advice
    if warnings := advice.side_warning(session) if entry.reason_in_banner else advice.limit_warning(session):
        yield Remark(tuple(warnings), WARNING)
    if session.advice.kind == "loop" and session.loop and not entry.reason_in_banner:
        yield Remark(tuple(phrases.loop_summary(session.loop)), WARNING)
