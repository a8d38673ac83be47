"""`ctxwatch tune`: the setting to make, and the evidence for it."""

import math

from msgspec.structs import replace
from rich.text import Text

from ctxwatch.ledger.setting import Limit
from ctxwatch.render.common import figures, phrases
from ctxwatch.render.common.figures import about, counted, percent, tokens, usd
from ctxwatch.render.common.lines import (
    ACCENT,
    DANGER,
    FRAME,
    MUTED,
    WARNING,
    Cells,
    Lines,
    heading,
    table,
    titles,
    wrap,
)
from ctxwatch.text import clean
from ctxwatch.tuning.lever import Advice, Recommendation
from ctxwatch.tuning.observation import CALLS_TO_COMPARE, Observation
from ctxwatch.tuning.scope import Scope
from ctxwatch.tuning.threshold import LEAST_SHARE, LEAST_USD, Threshold, ThresholdAdvice, ThresholdTable
from ctxwatch.tuning.tune import Tune, Tuning

_CAVEAT = (
    "These are estimates from replaying your main threads. A replay cannot show what a compaction does to "
    "the quality of the work, and the cautious figure allows only for some rereading and three extra calls."
)


def tune_page(tune: Tune, width: int, applying: bool = False) -> Lines:
    """Draw the page of `tune`.

    A command or a setting has a line to itself, however long, so that it can be copied.
    """
    if not tune.by_agent:
        lines = wrap(f"No calls found ({_covered(tune)}), so there is no history to tune on.", width)
        if tune.since:
            all_time = replace(tune.scope, since=0).command("tune")
            lines += [Text(f"`{all_time}`"), *wrap("includes older calls.", width)]
        return lines
    facts = f" · {counted(tune.table.spend.calls, 'main-thread call')} · {_covered(tune)}"
    title = " ctxwatch tune ", f"bold reverse {ACCENT}"
    lines = wrap(Text.assemble(title, " ", (usd(tune.table.spend.usd), "bold"), facts), width)
    for tuning in tune.by_agent:
        lines += _agent(tuning, width, applying)
    if all(tuning.threshold.advice.verdict == "unknown" for tuning in tune.by_agent):
        return lines
    return [*lines, Text(), *wrap(Text(f"{_CAVEAT} {phrases.API_PRICES}", MUTED), width)]


def headline(tune: Tune) -> str:
    """Say the best thing to do, in a line. It is empty if there is none."""
    for advice in (tuning.threshold.advice for tuning in tune.by_agent):
        if advice.verdict == "set" and (best := advice.table.best):
            saving = saving_range(best.saves_cautious_usd, best.saves_usd)
            return f"Compacting at {tokens(best.tokens)} would have saved {saving}."
    others = (other.advice for tuning in tune.by_agent for other in tuning.others)
    return next((_worth(advice).plain for advice in others if advice.verdict == "set"), "")


def period(since: float | None) -> str:
    return f"since {figures.local_time(since, '%Y-%m-%d')}" if since else "all time"


def saving_range(low: float | None, high: float | None) -> str:
    """Format a range of savings, in whole dollars where they will do, since cents would claim too much."""
    ends = sorted((low or 0, high or 0))
    first, last = (_rough(end, cents=max(map(abs, ends)) < 10) for end in ends)
    if first == last:
        return f"~{first}"
    return f"{first} to {last}" if ends[0] < 0 else f"~{first}–{last.lstrip('$')}"


def added(tried: ThresholdTable, row: Threshold) -> str:
    total = counted(row.compactions_added, "more compaction")
    return f"{total} ({_weekly(tried, row)} a week)" if tried.weeks else f"{total} in under a week"


def already_saved(advice: ThresholdAdvice) -> str:
    """Say how much of the saving today's limit already gets.

    History from before that limit overstates what is left to gain.
    """
    saved = advice.limit_saves_usd
    if not (advice.limit and saved and saved > 0):
        return ""
    return (
        f"Today's limit of {tokens(advice.limit.tokens)} already gets {saving_range(saved, saved)} of that."
    )


def hidden(limit: Limit) -> str:
    return f"{clean(limit.source)} is stronger: lower or remove it."


def _covered(tune: Tune) -> str:
    until = tune.scope.until
    end = [f"until {figures.local_time(until, '%Y-%m-%d')}"] if until < math.inf else []
    return " · ".join([period(tune.since), *end, *tune.scope.filters.words])


def _agent(tuning: Tuning, width: int, applying: bool) -> Lines:
    threshold, advice = tuning.threshold, tuning.threshold.advice
    lines = [*heading(threshold.dialect.product, width), *wrap(_verdict(advice, threshold.scope), width)]
    lines += [] if applying else [*_how(threshold, width), *_hints(threshold, width)]
    lines += [line for note in _notes(advice) for line in wrap(note, width)]
    if advice.verdict != "unknown" and any(row.compactions_added for row in advice.table.rows):
        lines += [Text(), *_plot(advice.table, width)]
    for other in tuning.others:
        if other.advice.verdict == "set":
            how = [] if applying and other.is_applied else _how(other, width)
            lines += [Text(), *wrap(_worth(other.advice), width), *how[:-1]]
    return lines


def _worth(advice: Advice) -> Text:
    return Text.assemble(
        (f"{advice.action}.", "bold green"), f" That would have saved {about(advice.saves_usd)}."
    )


def _verdict(advice: ThresholdAdvice, scope: Scope) -> Text:
    tried, limit = advice.table, advice.limit
    best, cost = tried.best, tried.spend.usd
    if cost is None:
        return Text(
            f"No figure: these models have no price. See `{Scope(paths=scope.paths).command('doctor')}`."
        )
    if advice.verdict == "unknown":
        return Text(f"Too little history to tell: {counted(tried.spend.calls, 'call')} for {usd(cost)}.")
    if best is None:
        why = f"No threshold is sure to save both {percent(LEAST_SHARE)} of the bill and ${LEAST_USD:.0f}."
        if not any(row.compactions_added for row in tried.rows):
            why = f"Your largest context was {tokens(tried.largest_context)}."
        return Text.assemble(("Nothing to gain.", "bold"), " ", why)
    saving = saving_range(best.saves_cautious_usd, best.saves_usd)
    effect = f"would have saved {saving} of {_rough(cost)}, with {added(tried, best)}."
    if advice.verdict == "held" and limit:
        held = f" It already compacts at {tokens(limit.tokens)} ({clean(limit.source)})."
        return Text.assemble(
            ("Nothing to change.", "bold"), held, f" Compacting at {tokens(best.tokens)} {effect}"
        )
    return Text.assemble(
        (f"Compact at {tokens(best.tokens)}.", "bold green"), f" That {effect} {already_saved(advice)}"
    )


def _how(recommendation: Recommendation[Advice], width: int) -> Lines:
    """Give the command that makes the changes, and the text to paste instead."""
    command = recommendation.command
    lines = [Text(), Text(f"Run `{command}`")] if command else []
    for setting in recommendation.changes:
        verb = "merge this into" if setting.within else "add this at the top level of"
        is_first = setting is recommendation.changes[0]
        lead = f"and {verb}" if not is_first else f"or {verb}" if command else verb.capitalize()
        lines += wrap(f"{lead} {clean(setting.path)}:", width)
        lines += [Text(), Text(f"    {clean(setting.text)}", f"bold {ACCENT}"), Text()]
    return lines


def _hints(threshold: Recommendation[ThresholdAdvice], width: int) -> Lines:
    advice, best = threshold.advice, threshold.advice.table.best
    if not (threshold.changes and best):
        by_hand = f"ctxwatch knows no setting for this in {threshold.dialect.product}, so compact by hand."
        return wrap(by_hand, width) if advice.verdict == "set" and not advice.hidden_by else []
    setting = threshold.changes[0]
    if not isinstance(setting.value, int) or setting.value == best.tokens:
        return []
    margin = tokens(setting.value - best.tokens)
    typed = f" `{setting.command}` sets it for one model." if setting.command else ""
    return wrap(Text(f"The client compacts {margin} short of that number.{typed}", MUTED), width)


def _notes(advice: ThresholdAdvice) -> list[Text]:
    notes, limit = [Text(hidden(stronger), WARNING) for stronger in advice.hidden_by], advice.limit
    if limit and advice.verdict in ("set", "nothing"):
        notes.append(Text(f"Today it compacts at {tokens(limit.tokens)} ({clean(limit.source)}).", MUTED))
    return [*notes, _observed(advice.observed)] if advice.observed else notes


def _observed(seen: Observation) -> Text:
    day = figures.local_time(seen.changed_at.timestamp(), "%Y-%m-%d")
    if seen.call_before_usd is None or seen.call_after_usd is None:
        return Text(
            f"A before and after needs {CALLS_TO_COMPARE} calls on each side of the change on {day}: "
            f"there are {seen.calls_before:,} before and {seen.calls_after:,} after.",
            MUTED,
        )
    return Text.assemble(
        (
            f"A call cost ${seen.call_before_usd:.3f} before {day}, and ${seen.call_after_usd:.3f} since",
            "bold",
        ),
        f" ({seen.calls_before:,} and {seen.calls_after:,} calls). That is an observation, not a proof: "
        "your work may have changed too.",
    )


def _plot(tried: ThresholdTable, width: int) -> Lines:
    """Draw a bar for each threshold: solid up to the cautious saving, and shaded up to the typical one."""
    ends = [end or 0 for row in tried.rows for end in (row.saves_usd, row.saves_cautious_usd)]
    span = max(6, min(40, width - 36))
    scale = span / ((max(0, *ends) - min(0, *ends)) or 1)
    zero = round(-min(0, *ends) * scale)
    rows: list[Cells] = [titles("limit", "", "saves", "compactions")]
    for row in tried.rows:
        chosen = row == tried.best
        style = "bold green" if chosen else ""
        low, high = sorted(round((end or 0) * scale) for end in (row.saves_cautious_usd, row.saves_usd))
        rows.append(
            [
                Text(f"{'▸ ' * chosen}{tokens(row.tokens)}", style),
                _range_bar(zero, low, high, "green" if chosen else ACCENT),
                Text(
                    saving_range(row.saves_cautious_usd, row.saves_usd) if row.compactions_added else "–",
                    style,
                ),
                Text(f"+{_weekly(tried, row)}/wk" if tried.weeks else f"+{row.compactions_added}", style),
            ]
        )
    key = Text("█ cautious estimate   ░ typical estimate", MUTED)
    return [*table(rows, width, "><>>", flexible=1), *wrap(key, width)]


def _range_bar(zero: int, low: int, high: int, style: str) -> Text:
    """Draw one bar, whose ends are in cells from zero. A loss runs to the left."""
    loss = "█" * max(0, -high)
    return Text.assemble(
        (loss.rjust(max(0, -low), "░").rjust(zero), DANGER),
        ("│", FRAME),
        (("█" * max(0, low)).ljust(max(0, high), "░"), style),
    )


def _weekly(tried: ThresholdTable, row: Threshold) -> str:
    rate = row.compactions_added / (tried.weeks or 1)
    return f"{rate:.1g}" if rate < 0.1 else figures.ratio(rate) if rate < 10 else f"{rate:.0f}"


def _rough(amount: float, cents: bool = False) -> str:
    return usd(amount) if cents else f"{'-' * (amount <= -0.5)}${abs(amount):,.0f}"
