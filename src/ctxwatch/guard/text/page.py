"""Draws the page of `ctxwatch guard`: whether the guard is on, what it did, and what it would have done."""

from collections.abc import Mapping, Sequence

from rich.text import Text

from ctxwatch.economics.theory import median
from ctxwatch.figures import counted, exact, local_time, span, usd
from ctxwatch.guard.logic.follow_ups import FollowUp
from ctxwatch.guard.logic.trial import MostSaved, Trial
from ctxwatch.guard.text.holds import saved_by_holds
from ctxwatch.ledger.ledger import id_in
from ctxwatch.past.sessions import Past
from ctxwatch.render.guard_state import NO_ALERT_COMMAND, state_lines
from ctxwatch.render.lines import (
    ACCENT,
    MUTED,
    WARNING,
    Cells,
    Lines,
    bar,
    glossary,
    heading,
    table,
    titles,
    wrap,
)
from ctxwatch.render.runs import headless_ways
from ctxwatch.rules.registry import RULE_NAMED, RULES, limits_the_day
from ctxwatch.safe_text import clean
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import GuardState

_STOPS_SHOWN, _FOLLOW_UPS_SHOWN = 5, 10
_PLAN_READINGS = "`plan` acts only on a reading that the status line took in the last half hour."
_CAVEAT = (
    "Each sum is the most that the guard could have saved on the spot: you may have gone on anyway. "
    "This machine's held prompts are counted as today's client and settings would have left them. "
    "Dollars are API list prices. Set the rules under [guard] in {}."
)


def guard_page(
    state: GuardState,
    settings: Settings,
    trial: Trial,
    follow_ups: Sequence[FollowUp],
    past: Past,
    ids: Mapping[str, str],
    width: int,
) -> Lines:
    top = Text.assemble((" ctxwatch guard ", f"bold reverse {ACCENT}"), " ", state_lines(state)[0])
    period = f"since {local_time(past.since, '%Y-%m-%d')}" if past.since else "on all your history"
    lines = [line for text in (top, *state_lines(state)[1:]) for line in wrap(text, width)]
    lines += [Text(), *_rules(settings, width)]
    if follow_ups:
        lines += [*heading("What it did, and what you did next", width), *_follow_ups(follow_ups, width)]
    lines += [*heading(f"What it would have done {period}", width), *_would_have(trial, ids, width)]
    return [*lines, Text(), *wrap(Text(_CAVEAT.format(clean(state.settings_path)), MUTED), width)]


def before_turning_on(settings: Settings, width: int) -> Lines:
    """List what the guard will do, and what a person must know first."""
    notes = [
        "A stopped subagent is reported to its parent as completed.",
        "A stopped `claude -p` job exits 0 and reports no error.",
        f"Past `day`, headless prompts are refused. {headless_ways('day')}",
        "A job with --no-session-persistence has no transcript, so it is neither counted nor stopped.",
        "CTXWATCH_GUARD=off exempts a job from every rule.",
    ]
    if settings.guard["plan"] is not None:
        notes.append(f"Past `plan`, headless prompts are refused too. {_PLAN_READINGS}")
    if not settings.delivery.runs_command:
        notes.append(NO_ALERT_COMMAND)
    bullets = [
        Text.assemble("  " if number else "- ", line)
        for note in notes
        for number, line in enumerate(wrap(note, width - 2))
    ]
    return [
        Text("In Claude Code, the guard will:", "bold"),
        *_rules(settings, width),
        Text(),
        *bullets,
        Text(),
    ]


def _rules(settings: Settings, width: int) -> Lines:
    """List each rule with what it does at the user's limit. Those that only alert come last."""
    entries = []
    for rule in sorted(RULES, key=lambda rule: rule.only_alerts):
        limit = settings.guard[rule.name]
        effect = Text("off", MUTED) if limit is None else Text(rule.description(limit))
        for project, own_limit in settings.project_limits.get(rule.name, {}).items():
            effect.append(f"; {'off' if own_limit is None else rule.amount(own_limit)} in {clean(project)}")
        entries.append((rule.name, effect))
    return glossary(entries, width, ACCENT)


def _would_have(trial: Trial, ids: Mapping[str, str], width: int) -> Lines:
    costs = trial.run_costs
    runs, stopped, days = len(costs), trial.stopped, trial.days()
    said = [Text("No Claude Code run was found in this period. The guard works in no other agent.")]
    if runs:
        said = [
            _finding(
                f"Stopped {stopped.count:,} of {counted(runs, 'run')}", stopped, "was spent past the stops"
            ),
            _finding(
                f"Held {trial.held.count:,} of {counted(trial.prompts, 'prompt')}", trial.held, "was at stake"
            ),
        ]
        if limits_the_day(trial.limits):
            said.append(_finding(f"Cut {counted(days.count, 'day')} short", days, "was spent after that"))
    if trial.limits["plan"] is not None:
        tried = f"{trial.runs_with_readings:,} of {counted(runs, 'run')} had one."
        said.append(Text(f"{_PLAN_READINGS} {tried}", "" if trial.runs_with_readings else WARNING))
    if trial.alert_only.count:
        others = counted(trial.alert_only.count, "run")
        said.append(
            Text(f"{others} of other agents would only have raised an alert: they cannot be stopped.")
        )
    lines = [line for text in said for line in wrap(text, width)]
    if runs:
        usual = f"Your median run cost {usd(median(costs))}, and the dearest {usd(max(costs))}."
        lines += [*wrap(Text(usual, MUTED), width), *_budgets(trial, width), *_stops(trial, ids, width)]
    return lines


def _finding(count: str, found: MostSaved, what: str) -> Text:
    return Text.assemble(
        (f"{count}.", "bold"), f" At most {usd(found.at_most_usd)} {what}." if found.at_most_usd else ""
    )


def _budgets(trial: Trial, width: int) -> Lines:
    if not (largest := max(found.at_most_usd for found in trial.by_budget.values())):
        return []
    rows: list[Cells] = [titles("budget", "runs over", "at most", "")]
    for budget, found in trial.by_budget.items():
        is_set = budget == trial.limits["run"]
        cells = [
            f"{'▸ ' if is_set else ''}{exact(budget)}",
            f"{found.count:,}",
            usd(found.at_most_usd) if found.count else "–",
        ]
        drawn = bar(found.at_most_usd / largest, max(0, min(30, width - 30)), ACCENT)
        rows.append([*(Text(cell, "bold" if is_set else "") for cell in cells), drawn])
    return [Text(), *table(rows, width, ">>><")]


def _stops(trial: Trial, ids: Mapping[str, str], width: int) -> Lines:
    rows = [titles("id", "the stops that mattered most", "on", "rule", "run", "past it")]
    for stop in sorted(trial.stops, key=lambda stop: -stop.past_usd)[:_STOPS_SHOWN]:
        name = Text.assemble((f"{stop.project} " if stop.project else "", MUTED), stop.title)
        day = local_time(stop.at, "%b %d")
        rows.append(
            [
                Text(ids.get(stop.id, stop.id), ACCENT),
                name,
                day,
                stop.rule,
                usd(stop.cost_usd),
                usd(stop.past_usd),
            ]
        )
    return [Text(), *table(rows, width, "<<<<>>", flexible=1)] if trial.stops else []


def _follow_ups(follow_ups: Sequence[FollowUp], width: int) -> Lines:
    rows = [titles("when", "session", "the guard", "then you")]
    for follow_up in follow_ups[: -_FOLLOW_UPS_SHOWN - 1 : -1]:
        intervention = follow_up.intervention
        name = follow_up.title or clean(id_in(intervention.session))[:8] or "headless jobs"
        then = (
            f"{follow_up.next}, {span(follow_up.next_at - intervention.at)} later"
            if follow_up.next_at
            else "–"
        )
        did = "refused" if intervention.kind == "turned away" else intervention.kind
        rows.append(
            [
                local_time(intervention.at),
                name,
                f"{did}: {RULE_NAMED[intervention.rule].figure(intervention)}",
                then,
            ]
        )
    lines = table(rows, width, "<<<<", flexible=1)
    if (earlier := len(follow_ups) - _FOLLOW_UPS_SHOWN) > 0:
        lines.append(Text(f"{earlier:,} earlier ones are in --json", MUTED))
    return lines + (wrap(Text(saved, "green"), width) if (saved := saved_by_holds(follow_ups)) else [])
