"""The top of the report: what to set or type, and what that would have saved."""

from typing import NamedTuple

from rich.text import Text

from ctxwatch.render.common.figures import about, tokens
from ctxwatch.render.common.lines import ACCENT, MUTED, WARNING, Lines, glossary, wrap
from ctxwatch.render.tune.page import added, already_saved, hidden, saving_range
from ctxwatch.reports.tables import Habit, Report, Saving
from ctxwatch.text import clean
from ctxwatch.tuning.lever import Advice, Recommendation
from ctxwatch.tuning.threshold import ThresholdAdvice

_KEEP = "keep it"
_HABITS: dict[Habit, tuple[str, str]] = {
    "restart": (
        "Restart sooner, with {}",
        "when the monitor's banner says so. Perfect timing saves at most this.",
    ),
    "idle": ("Run {} before a break", "if you are coming back. At most this, which expired caches cost."),
    "switch": ("Choose {}, effort and speed first,", "since a change later on rewrites the cache."),
    "prefix": ("Load tools and edit instructions first,", "since a change later on rewrites the cache."),
    "loops": ("Run {} before a loop,", "since each firing carries the old context."),
}


class _Entry(NamedTuple):
    figure: str
    text: Text
    command: str | None = None  # it follows on a line of its own, so that it can be copied


def actions(report: Report, width: int) -> Lines:
    """List what would save the most.

    Settings come before habits, since a setting works with nobody at the keyboard.
    """
    tunings = report.tuning.by_agent

    def whose(recommendation: Recommendation[Advice]) -> str:
        return f"{recommendation.dialect.product}: " if len(tunings) > 1 else ""

    thresholds = [_threshold(tuning.threshold, whose(tuning.threshold)) for tuning in tunings]
    others = [_lever(other, whose(other)) for tuning in tunings for other in tuning.others]
    entries = [entry for entry in (*thresholds, *others) if entry]
    # The settings above are those two habits made automatic, and a saving is given once.
    covered = {"ttl", "restart"} if any(thresholds) else {"ttl"}
    entries += [_habit(saving) for saving in report.savings if saving.habit not in covered]
    if not entries:
        return [Text("Nothing to save." if report.totals.cost_usd is not None else "Unknown without prices.")]
    size, lines = max(len(entry.figure) for entry in entries), []
    for figure, text, command in entries:
        lines += glossary([(figure.rjust(size), text)], width, "bold green")
        lines += [Text(f"{'':{size}}  `{command}`")] if command else []
    overlap = sum(entry.figure != _KEEP for entry in entries) > 1
    return lines + wrap(Text("These overlap, so do not add them up.", MUTED), width) * overlap


def _threshold(threshold: Recommendation[ThresholdAdvice], whose: str) -> _Entry | None:
    advice, best = threshold.advice, threshold.advice.table.best
    if best is None:
        return None
    hiding = "".join(f" {hidden(limit)}" for limit in advice.hidden_by[:1]), WARNING
    if advice.verdict == "held" and advice.limit:
        action = f"{whose}Compacting at {tokens(advice.limit.tokens)} is early enough"
        return _Entry(_KEEP, Text.assemble((action, "bold"), f" ({clean(advice.limit.source)}).", hiding))
    action = f"{whose}Compact at {tokens(best.tokens)}."
    detail = f" It takes {added(advice.table, best)}. {already_saved(advice)}".rstrip()
    how = _how(threshold) if threshold.changes or advice.hidden_by else " Do it by hand."
    text = Text.assemble((action, "bold"), (detail, MUTED), hiding, how)
    return _Entry(saving_range(best.saves_cautious_usd, best.saves_usd), text, threshold.command)


def _lever(recommendation: Recommendation[Advice], whose: str) -> _Entry | None:
    advice = recommendation.advice
    if advice.verdict == "held":
        name = f" ({clean(advice.keeps.text)})" if advice.keeps else ""
        why = f"{name}. {advice.alternative} would have cost {about(advice.saves_usd)} more."
        return _Entry(_KEEP, Text.assemble((whose + advice.action, "bold"), why))
    if advice.verdict != "set":
        return None
    text = Text.assemble((f"{whose}{advice.action}.", "bold"), _how(recommendation))
    return _Entry(about(advice.saves_usd), text, recommendation.command)


def _how(recommendation: Recommendation[Advice]) -> Text:
    paths = [setting.path for setting in recommendation.changes]
    if recommendation.command and len(set(paths)) < len(paths):  # pasted in turn, one would replace the other
        return Text(" Run:")
    places = [
        Text.assemble((clean(setting.text), ACCENT), f" in {clean(setting.path)}")
        for setting in recommendation.changes
    ]
    ending = ", or run:" if recommendation.command else "."
    return Text.assemble(" Put ", Text(" and ").join(places), ending) if places else Text()


def _habit(saving: Saving) -> _Entry:
    action, why = _HABITS[saving.habit]
    return _Entry(about(saving.usd), Text.assemble((action.format(saving.command), "bold"), f" {why}"))
