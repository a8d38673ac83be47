"""The top of the report: what to set or type, and what that would have saved."""

from rich.text import Text

from ctxwatch.ledger.call import FIVE_MINUTES, ONE_HOUR
from ctxwatch.ledger.setting import Setting
from ctxwatch.render.figures import about, tokens
from ctxwatch.render.lines import ACCENT, MUTED, WARNING, Lines, glossary, wrap
from ctxwatch.render.tune import added, already_saved, hidden, saving_range
from ctxwatch.reports.tables import Habit, Report, Saving
from ctxwatch.reports.tuning import Tuning
from ctxwatch.text import clean

_KEEP = "keep it"
_LIFETIMES = {FIVE_MINUTES: ("5-minute", "1-hour"), ONE_HOUR: ("1-hour", "5-minute")}  # each with the other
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

_Entry = tuple[str, Text]


def actions(report: Report, width: int) -> Lines:
    """Settings come before habits, since a setting works with nobody at the keyboard."""
    several = len(report.tuning) > 1
    entries = [
        entry
        for advise in (_threshold, _lifetime)
        for tuned in report.tuning
        if (entry := advise(tuned, f"{tuned.product}: " * several))
    ]
    # The settings above are those two habits made automatic, and a saving is given once.
    covered = {"ttl", "restart"} if any(tuned.recommended for tuned in report.tuning) else {"ttl"}
    entries += [_habit(saving) for saving in report.savings if saving.habit not in covered]
    if not entries:
        return [Text("Nothing to save." if report.totals.cost_usd is not None else "Unknown without prices.")]
    size = max(len(figure) for figure, _ in entries)
    lines = glossary([(figure.rjust(size), text) for figure, text in entries], width, "bold green")
    overlap = sum(figure != _KEEP for figure, _ in entries) > 1
    return lines + wrap(Text("These overlap, so do not add them up.", MUTED), width) * overlap


def _threshold(tuned: Tuning, whose: str) -> _Entry | None:
    best = tuned.recommended
    if best is None:
        return None
    saving = saving_range(best.saves_cautious_usd, best.saves_usd)
    hiding = "".join(f" {hidden(limit)}" for limit in tuned.hidden_by[:1]), WARNING
    if tuned.verdict == "held" and tuned.limit:
        action = f"{whose}Compacting at {tokens(tuned.limit.tokens)} is early enough"
        return _KEEP, Text.assemble((action, "bold"), f" ({clean(tuned.limit.source)}).", hiding)
    action = f"{whose}Compact at {tokens(best.tokens)}. "
    how = (
        _setting(tuned.setting, ", or run `ctxwatch tune --apply`.")
        if tuned.setting
        else ""
        if tuned.hidden_by
        else "Do it by hand."
    )
    detail = f" It takes {added(tuned, best)}. {already_saved(tuned)}".rstrip()
    return saving, Text.assemble((action, "bold"), how, (detail, MUTED), hiding)


def _lifetime(tuned: Tuning, whose: str) -> _Entry | None:
    choice = tuned.lifetime
    if choice is None:
        return None
    better, other = _LIFETIMES[choice.seconds]
    if choice.keep:
        name = f" ({choice.setting.text})" if choice.setting else ""
        why = f"{name}. The {other} one would have cost {about(choice.usd)} more."
        return _KEEP, Text.assemble((f"{whose}The {better} cache suits your breaks", "bold"), why)
    how = _setting(choice.setting, ".") if choice.setting else ""
    return about(choice.usd), Text.assemble((f"{whose}Use the {better} cache. ", "bold"), how)


def _setting(setting: Setting, ending: str) -> Text:
    return Text.assemble("Put ", (clean(setting.text), ACCENT), f" in {clean(setting.path)}{ending}")


def _habit(saving: Saving) -> _Entry:
    action, why = _HABITS[saving.habit]
    return about(saving.usd), Text.assemble((action.format(saving.command), "bold"), f" {why}")
