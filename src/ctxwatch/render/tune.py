"""`ctxwatch tune`: the setting to make, and the evidence for it."""

from datetime import datetime

from rich.text import Text

from ctxwatch.ledger.setting import Limit
from ctxwatch.render import figures, phrases
from ctxwatch.render.figures import counted, percent, tokens, usd
from ctxwatch.render.lines import (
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
from ctxwatch.reports.tuning import (
    CALLS_TO_COMPARE,
    LEAST_SHARE,
    LEAST_USD,
    Observation,
    Threshold,
    Tune,
    Tuning,
)
from ctxwatch.text import clean

_CAVEAT = (
    "These are estimates from replaying your main threads. A replay cannot show what a compaction does to "
    "the quality of the work, and the cautious figure allows only for some rereading and three extra calls."
)


def tune_page(tune: Tune, width: int, applying: bool = False) -> Lines:
    if not tune.by_agent:
        older = " `ctxwatch tune --all` includes older calls." if tune.since else ""
        return wrap(
            f"No calls found ({period(tune.since)}), so there is no history to tune on.{older}", width
        )
    facts = (
        f" · {counted(sum(one.calls for one in tune.by_agent), 'main-thread call')} · {period(tune.since)}"
    )
    lines = wrap(
        Text.assemble(
            (" ctxwatch tune ", f"bold reverse {ACCENT}"), " ", (usd(tune.cost_usd), "bold"), facts
        ),
        width,
    )
    for tuned in tune.by_agent:
        lines += [*heading(tuned.product, width), *wrap(_verdict(tuned), width)]
        lines += [] if applying else _setting(tuned, width)
        lines += [line for note in _notes(tuned) for line in wrap(note, width)]
        if tuned.verdict != "unknown" and any(row.compactions_added for row in tuned.thresholds):
            lines += [Text(), *_plot(tuned, width)]
    if all(tuned.verdict == "unknown" for tuned in tune.by_agent):
        return lines
    return [*lines, Text(), *wrap(Text(f"{_CAVEAT} {phrases.API_PRICES}", MUTED), width)]


def headline(tune: Tune) -> str:
    """The best thing to do, in a line. It is empty if there is none."""
    for tuned in tune.by_agent:
        if tuned.verdict == "set" and (best := tuned.recommended):
            saving = saving_range(best.saves_cautious_usd, best.saves_usd)
            return f"Compacting at {tokens(best.tokens)} would have saved {saving}."
    return ""


def period(since: datetime | None) -> str:
    return f"since {figures.local_time(since.timestamp(), '%Y-%m-%d')}" if since else "all time"


def saving_range(low: float | None, high: float | None) -> str:
    """Whole dollars where they will do, since cents would claim too much."""
    ends = sorted((low or 0, high or 0))
    first, last = (_rough(end, cents=max(map(abs, ends)) < 10) for end in ends)
    if first == last:
        return f"~{first}"
    return f"{first} to {last}" if ends[0] < 0 else f"~{first}–{last.lstrip('$')}"


def added(tuned: Tuning, row: Threshold) -> str:
    total = counted(row.compactions_added, "more compaction")
    return f"{total} ({_weekly(tuned, row)} a week)" if tuned.weeks else f"{total} in under a week"


def already_saved(tuned: Tuning) -> str:
    """History from before today's limit overstates what is left to gain."""
    if not (tuned.limit and tuned.limit_saves_usd and tuned.limit_saves_usd > 0):
        return ""
    part = saving_range(tuned.limit_saves_usd, tuned.limit_saves_usd)
    return f"Today's limit of {tokens(tuned.limit.tokens)} already gets {part} of that."


def hidden(limit: Limit) -> str:
    return f"{clean(limit.source)} is stronger: lower or remove it."


def _verdict(tuned: Tuning) -> Text:
    best, limit = tuned.recommended, tuned.limit
    if tuned.cost_usd is None:
        return Text("No figure: these models have no price. See `ctxwatch doctor`.")
    if tuned.verdict == "unknown":
        return Text(f"Too little history to tell: {counted(tuned.calls, 'call')} for {usd(tuned.cost_usd)}.")
    if best is None:
        why = f"No threshold is sure to save both {percent(LEAST_SHARE)} of the bill and ${LEAST_USD:.0f}."
        if not any(row.compactions_added for row in tuned.thresholds):
            why = f"Your largest context was {tokens(tuned.largest_context_tokens)}."
        return Text.assemble(("Nothing to gain.", "bold"), " ", why)
    saving = saving_range(best.saves_cautious_usd, best.saves_usd)
    effect = f"would have saved {saving} of {_rough(tuned.cost_usd)}, with {added(tuned, best)}."
    if tuned.verdict == "held" and limit:
        held = f" It already compacts at {tokens(limit.tokens)} ({clean(limit.source)})."
        return Text.assemble(
            ("Nothing to change.", "bold"), held, f" Compacting at {tokens(best.tokens)} {effect}"
        )
    return Text.assemble(
        (f"Compact at {tokens(best.tokens)}.", "bold green"), f" That {effect} {already_saved(tuned)}"
    )


def _setting(tuned: Tuning, width: int) -> Lines:
    setting = tuned.setting
    if setting is None:
        by_hand = f"ctxwatch knows no setting for this in {tuned.product}, so compact by hand."
        return wrap(by_hand, width) if tuned.verdict == "set" and not tuned.hidden_by else []
    how = "merge this into" if setting.within else "add this at the top level of"
    lines = [
        Text(),
        *wrap(f"Run `ctxwatch tune --apply`, or {how} {clean(setting.path)}:", width),
        Text(),
        Text(f"    {clean(setting.text)}", f"bold {ACCENT}"),
        Text(),
    ]
    if isinstance(setting.value, int) and setting.value != tuned.recommended_tokens:
        margin = tokens(setting.value - (tuned.recommended_tokens or 0))
        typed = f" `{setting.command}` sets it for one model." if setting.command else ""
        lines += wrap(Text(f"The client compacts {margin} short of that number.{typed}", MUTED), width)
    return lines


def _notes(tuned: Tuning) -> list[Text]:
    notes = [Text(hidden(limit), WARNING) for limit in tuned.hidden_by]
    if tuned.limit and tuned.verdict in ("set", "nothing"):
        notes.append(
            Text(f"Today it compacts at {tokens(tuned.limit.tokens)} ({clean(tuned.limit.source)}).", MUTED)
        )
    return [*notes, _observed(tuned.observed)] if tuned.observed else notes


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


def _plot(tuned: Tuning, width: int) -> Lines:
    """A bar for each threshold: solid as far as the cautious saving, and shaded on to the typical one."""
    ends = [end or 0 for row in tuned.thresholds for end in (row.saves_usd, row.saves_cautious_usd)]
    span = max(6, min(40, width - 36))
    scale = span / ((max(0, *ends) - min(0, *ends)) or 1)
    zero = round(-min(0, *ends) * scale)
    rows: list[Cells] = [titles("limit", "", "saves", "compactions")]
    for row in tuned.thresholds:
        chosen = row.tokens == tuned.recommended_tokens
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
                Text(f"+{_weekly(tuned, row)}/wk" if tuned.weeks else f"+{row.compactions_added}", style),
            ]
        )
    key = Text("█ cautious estimate   ░ typical estimate", MUTED)
    return [*table(rows, width, "><>>", flexible=1), *wrap(key, width)]


def _range_bar(zero: int, low: int, high: int, style: str) -> Text:
    """The ends are in cells from zero. A loss runs to the left."""
    loss = "█" * max(0, -high)
    return Text.assemble(
        (loss.rjust(max(0, -low), "░").rjust(zero), DANGER),
        ("│", FRAME),
        (("█" * max(0, low)).ljust(max(0, high), "░"), style),
    )


def _weekly(tuned: Tuning, row: Threshold) -> str:
    rate = row.compactions_added / (tuned.weeks or 1)
    return f"{rate:.1g}" if rate < 0.1 else figures.ratio(rate) if rate < 10 else f"{rate:.0f}"


def _rough(amount: float, cents: bool = False) -> str:
    return usd(amount) if cents else f"{'-' * (amount <= -0.5)}${abs(amount):,.0f}"
