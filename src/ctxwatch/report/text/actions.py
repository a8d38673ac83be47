"""Draws the report's list of savings: what to set or type, and what that would have saved."""

from typing import NamedTuple, assert_never

from rich.text import Text

from ctxwatch.figures import about, tokens
from ctxwatch.levers.lever import Proposal, Recommendation, is_worth
from ctxwatch.levers.threshold import THRESHOLD, ThresholdProposal
from ctxwatch.levers.unused import UnusedProposal
from ctxwatch.render.lines import ACCENT, MUTED, WARNING, Lines, glossary, rows_taken, wrap
from ctxwatch.report.logic.tables import Report, Saving
from ctxwatch.safe_text import clean
from ctxwatch.tune.text.words import (
    action,
    added_compactions,
    client_prefix,
    saving,
    saving_range,
    stronger_warning,
)

_KEEP = "keep it"
_TOP_CELLS = 9 * 80
_OVERLAP = "These overlap, so do not add them up."
_LEAST_LISTED_USD = 0.5


class _Entry(NamedTuple):
    figure: str
    text: Text
    command: str | None = None  # it follows on a line of its own, so that it can be copied


class _Habit(NamedTuple):
    usd: float
    action: str
    detail: str  # the rest of the sentence that `action` begins


def top_savings(report: Report, width: int) -> Lines:
    """List the largest savings, if any, with their commands, in the room of 9 rows of 80 columns."""
    entries = _top_entries(report)
    size, lines = max((len(entry.figure) for entry in entries), default=0), Lines()
    has_total = sum(not each.proposal.is_at_most for each in report.tuning.listed) > 1
    overlap = "They overlap: `ctxwatch tune` has a total." if has_total else _OVERLAP
    footer = wrap(Text(overlap, MUTED), width) if len(entries) > 1 else []
    for figure, text, command in entries:
        rows = glossary([(figure.rjust(size), text)], width, "bold green")
        if command and rows[-1].cell_len + len(command) + 4 <= width:
            rows[-1].append(f"  `{command}`", ACCENT)
        elif command:  # whole, however long, so that it can be copied
            rows.append(Text(f"`{command}`".rjust(min(width, size + len(command) + 4)), ACCENT))
        if rows_taken([*lines, *rows, *footer], width) > _TOP_CELLS // width:
            return lines + footer if lines else rows[:1]
        lines += rows
    return lines + footer


def _top_entries(report: Report) -> list[_Entry]:
    """Habits stand in only where no lever is offered, since a setting works with nobody at the keyboard."""
    tune, bill = report.tuning, report.totals.cost_usd or 0
    return [
        _Entry(saving(each.proposal), Text(action(each, tune), "bold"), each.command) for each in tune.listed
    ] or [
        _Entry(f"up to {saving_range(each.usd, each.usd)}", Text(each.action.rstrip(","), "bold"))
        for each in _habits(report)
        if is_worth(each.usd, bill)
    ]


def actions(report: Report, width: int) -> Lines:
    """List what would save the most.

    Settings come before habits, since a setting works with nobody at the keyboard.
    """
    tune = report.tuning
    thresholds = {agent.threshold.dialect: agent.threshold for agent in tune.by_agent}
    found = (
        _threshold(thresholds[each.dialect], client_prefix(each.dialect, tune))
        if each.lever == THRESHOLD.name
        else _lever(each, client_prefix(each.dialect, tune))
        for each in tune.recommendations
    )
    entries = sorted(filter(None, found), key=lambda entry: entry.figure == _KEEP)
    entries += map(_habit, _habits(report))
    if not entries:
        return [Text("Nothing to save." if report.totals.cost_usd is not None else "Unknown without prices.")]
    size, lines = max(len(entry.figure) for entry in entries), []
    for figure, text, command in entries:
        lines += glossary([(figure.rjust(size), text)], width, "bold green")
        lines += [Text(f"{'':{size}}  `{command}`")] if command else []
    overlap = sum(entry.figure != _KEEP for entry in entries) > 1
    return lines + wrap(Text(_OVERLAP, MUTED), width) if overlap else lines


def _threshold(threshold: Recommendation[ThresholdProposal], client: str) -> _Entry | None:
    proposal, best = threshold.proposal, threshold.proposal.table.best
    hiding = "".join(f" {stronger_warning(limit)}" for limit in proposal.hidden_by[:1]), WARNING
    if proposal.verdict == "held" and proposal.limit:
        lead = f"{client}Compacting at {tokens(proposal.limit.tokens)} is early enough"
        return _Entry(_KEEP, Text.assemble((lead, "bold"), f" ({clean(proposal.limit.source)}).", hiding))
    if best is None:
        return None
    detail = f" It takes {added_compactions(proposal.table, best)}."
    how = _how(threshold) if threshold.changes or proposal.hidden_by else " Do it by hand."
    text = Text.assemble((f"{client}{proposal.action}.", "bold"), (detail, MUTED), hiding, how)
    return _Entry(saving(proposal), text, threshold.command)


def _lever(recommendation: Recommendation[Proposal], client: str) -> _Entry | None:
    proposal = recommendation.proposal
    if proposal.verdict == "held":
        name = f" ({clean(proposal.keeps.text)})" if proposal.keeps else ""
        why = f"{name}. {proposal.alternative} would have cost {about(proposal.saves_usd)} more."
        return _Entry(_KEEP, Text.assemble((client + proposal.action, "bold"), why))
    if proposal.verdict != "set" or proposal.saves_cautious_usd < _LEAST_LISTED_USD:
        return None
    text = Text.assemble((f"{client}{proposal.action}.", "bold"), _how(recommendation))
    return _Entry(saving(proposal), text, recommendation.command)


def _how(recommendation: Recommendation[Proposal]) -> Text:
    paths = [setting.path for setting in recommendation.changes]
    is_many = len(set(paths)) < len(paths)  # pasted in turn, one would replace the other
    if recommendation.command and (
        is_many or not paths or isinstance(recommendation.proposal, UnusedProposal)
    ):
        return Text(" Type:" if recommendation.command.startswith("/") else " Run:")
    places = [
        Text.assemble((clean(setting.text), ACCENT), f" in {clean(setting.path)}")
        for setting in recommendation.changes
    ]
    ending = ", or run:" if recommendation.command else "."
    return Text.assemble(" Put ", Text(" and ").join(places), ending) if places else Text()


def _habits(report: Report) -> list[_Habit]:
    """Leave out the habits that a setting makes automatic, so that a saving is given once."""
    verdicts = (agent.threshold.proposal.verdict for agent in report.tuning.by_agent)
    has_threshold = any(verdict in ("set", "held") for verdict in verdicts)
    return [
        _Habit(each.usd, *words) for each in report.savings if (words := _habit_words(each, has_threshold))
    ]


def _habit_words(habit: Saving, has_threshold: bool) -> tuple[str, str] | None:
    rewrites = "since a change later on rewrites the cache."
    match habit.habit:
        case "restart":
            detail = "when the monitor's banner says so. Perfect timing saves at most this."
            # A lower threshold would save the same money, so only one of the two is listed.
            return None if has_threshold else (f"Restart sooner, with {habit.command}", detail)
        case "idle":
            detail = (
                "if you are coming back. At most this, which expired caches would cost with today's settings."
            )
            return f"Run {habit.command} before a break", detail
        case "switch":
            return f"Choose {habit.command}, effort and speed first,", rewrites
        case "prefix":
            return "Load tools and edit instructions first,", rewrites
        case "loops":
            return f"Run {habit.command} before a loop,", "since each firing carries the old context."
        case "ttl":
            return None  # the lifetime lever gives this saving
        case _:
            assert_never(habit.habit)


def _habit(habit: _Habit) -> _Entry:
    return _Entry(about(habit.usd), Text.assemble((habit.action, "bold"), f" {habit.detail}"))
