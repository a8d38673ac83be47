"""Draws the page of `ctxwatch tune`: what to change, what past changes have done, and the evidence."""

import math

from msgspec.structs import replace
from rich.text import Text

from ctxwatch import figures
from ctxwatch.figures import at_least, counted, period, tokens
from ctxwatch.levers.lifetime import LIFETIME, SUBAGENT_LIFETIME
from ctxwatch.levers.threshold import ThresholdProposal
from ctxwatch.levers.unused import LEAST_DAYS, LEAST_SESSIONS, UNUSED
from ctxwatch.render import phrases
from ctxwatch.render.lines import ACCENT, MUTED, Lines, heading, wrap
from ctxwatch.safe_text import clean
from ctxwatch.tune.logic.tune import Tune
from ctxwatch.tune.text.levers import lever_section, ranked, total
from ctxwatch.tune.text.receipts import RECEIPTS, receipt_lines
from ctxwatch.tune.text.threshold import threshold_section
from ctxwatch.tune.text.words import action, saving

_CAVEAT = (
    "These are estimates from pricing your calls again, and a range runs from cautious to typical. "
    "They cannot show what a change does to the quality of the work."
)
_REQUIREMENTS = {
    UNUSED.name: f" It drops only what at least {LEAST_SESSIONS} sessions of the period listed, over "
    f"{LEAST_DAYS} days, and none ever called.",
    **dict.fromkeys(
        (LIFETIME.name, SUBAGENT_LIFETIME.name),
        " It leaves out the sessions whose lifetime a project, an administrator or a variable such as "
        "FORCE_PROMPT_CACHING_5M has fixed.",
    ),
}


def tune_page(tune: Tune, width: int, applying: bool = False, full: bool = False) -> Lines:
    """Draw the page of `tune`.

    A command or a setting has a line to itself, however long, so that it can be copied.
    """
    if not (tune.by_agent or tune.imported):
        lines = wrap(f"No calls found ({_covered(tune)}), so there is no history to tune on.", width)
        if tune.since:
            all_time = replace(tune.scope, since=0).command("tune")
            lines += [Text(f"`{all_time}`"), *wrap("includes older calls.", width)]
        return lines
    bill = tune.bill
    cost = at_least(bill.usd, bill.priced_calls < bill.calls)
    title = " ctxwatch tune ", f"bold reverse {ACCENT}"
    lines = wrap(
        Text.assemble(title, " ", (cost, "bold"), f" · {counted(bill.calls, 'call')} · {_covered(tune)}"),
        width,
    )
    if tune.imported:
        own = f"this machine's {counted(tune.own_bill.calls, 'call')}"
        rests = (
            f"Advice on settings rests on {own} alone."
            if tune.by_agent
            else "There is no history to tune on."
        )
        lines += wrap(Text(f"Imported sessions ran under another machine's settings. {rests}", MUTED), width)
    if tune.listed:
        if saved := tune.together and total(tune, tune.together):
            lines += [Text(), *wrap(saved, width)]
        lines += ranked(tune, width, applying)
    elif tune.only not in (None, "threshold"):
        requirement = _REQUIREMENTS.get(tune.only, "")
        lines += [Text(), *wrap(f"Nothing to change with {tune.only}.{requirement}", width)]
    if not (full or tune.only):
        lines += _too_small(tune, width)
    if tune.receipts and not applying:
        lines += [*heading(RECEIPTS, width), *receipt_lines(tune, width)]
    lines += _evidence(tune, width, applying, full)
    if not tune.listed and all(agent.threshold.proposal.verdict == "unknown" for agent in tune.by_agent):
        return lines
    if lines[-1].plain:
        lines.append(Text())
    return lines + wrap(Text(f"{_CAVEAT} {phrases.API_PRICES}", MUTED), width)


def headline(tune: Tune) -> str:
    """Describe the best change in a line, or return an empty string if there is none."""
    if (best := next(iter(tune.listed), None)) is None:
        return ""
    if isinstance(proposal := best.proposal, ThresholdProposal) and (row := proposal.table.best):
        return f"Compacting at {tokens(row.tokens)} would have saved {saving(proposal)}."
    return f"{action(best, tune)}. That would have saved {saving(proposal)}."


def _covered(tune: Tune) -> str:
    until = tune.scope.until
    end = [f"until {figures.local_time(until, '%Y-%m-%d')}"] if until < math.inf else []
    priced_as = [f"priced as {tune.scope.as_model}"] if tune.scope.as_model else []
    imported = [f"with {counted(tune.imported, 'imported session')}"] if tune.imported else []
    return clean(" · ".join([period(tune.since), *end, *tune.scope.filters.words, *priced_as, *imported]))


def _too_small(tune: Tune, width: int) -> Lines:
    small = [each for each in tune.recommendations if each.proposal.verdict == "set" and not each.is_offered]
    names = ", ".join(dict.fromkeys(each.lever for each in small))
    note = f"Too small to recommend: {names}. `tune --full` has the figures."
    return [Text(), *wrap(Text(note, MUTED), width)] if small else []


def _evidence(tune: Tune, width: int, applying: bool, full: bool) -> Lines:
    lines = []
    for agent in tune.by_agent:
        if tune.only in (None, agent.threshold.lever):
            lines += threshold_section(agent.threshold, width, applying)
        for other in agent.others:
            if other.lever == tune.only or (full and not tune.only):
                lines += lever_section(other, tune, width, applying)
    return lines
