"""`ctxwatch guard`: whether it is on, what it would have done, and what it did."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from msgspec.structs import asdict
from rich.text import Text

from ctxwatch.economics.median import median
from ctxwatch.figures import about, counted, local_time, rough, span, usd
from ctxwatch.guard.logic.follow_ups import FollowUp
from ctxwatch.guard.logic.trial import Sum, Trial
from ctxwatch.guard.text.holds import saved_by_holds
from ctxwatch.ledger.ledger import id_in
from ctxwatch.past.sessions import Past
from ctxwatch.render.guard_state import NO_ALERT_COMMAND, state_lines
from ctxwatch.render.json_output import iso_time, with_times
from ctxwatch.render.lines import (
    ACCENT,
    MUTED,
    Cells,
    Lines,
    bar,
    glossary,
    heading,
    table,
    titles,
    wrap,
)
from ctxwatch.render.runs import HEADLESS_WAYS
from ctxwatch.safe_text import clean
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import GuardState

_STOPS_SHOWN, _FOLLOW_UPS_SHOWN = 5, 10
_CAVEAT = (
    "Each sum is the most that the guard could have saved on the spot: you may have gone on anyway. "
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
        f"Past `day`, headless prompts are refused. {HEADLESS_WAYS}",
        "A job with --no-session-persistence has no transcript, so it is neither counted nor stopped.",
        "CTXWATCH_GUARD=off exempts a job from every rule.",
    ]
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


def guard_json(
    state: GuardState, trial: Trial, follow_ups: Sequence[FollowUp], past: Past
) -> dict[str, object]:
    """Return what `guard --json` prints. The field names are a public interface."""
    costs = trial.run_costs
    return {
        "schema": 1,
        "at": datetime.fromtimestamp(past.at, UTC),
        "since": iso_time(past.since),
        "on": state.is_on,
        "problem": state.problem,
        "last_fault": state.fault and {"at": iso_time(state.fault_at), "reason": state.fault},
        "rules": trial.rules,
        "prompts": trial.prompts,
        "runs": len(costs),
        "median_run_usd": median(costs) if costs else None,
        "prompts_held": trial.held,
        "runs_stopped": _stopped(trial),
        "days_stopped": trial.days() if trial.rules.day else None,
        "runs_alerted_only": trial.alert_only,
        "budgets": [{"run_usd": budget} | asdict(found) for budget, found in trial.by_budget.items()],
        "stops": [with_times(stop, "at") for stop in sorted(trial.stops, key=lambda stop: -stop.past_usd)],
        "receipts": [
            with_times(follow_up.done, "at", "again_at", "began_at")
            | {"session": id_in(follow_up.done.session) or None, "title": follow_up.title or None}
            | {"next": follow_up.next, "next_at": iso_time(follow_up.next_at)}
            for follow_up in follow_ups
        ],
    }


def _rules(settings: Settings, width: int) -> Lines:
    rules = settings.guard
    effects = {
        "run": rules.run and f"Stop a run at {rough(rules.run)} since you last typed",
        "repeats": rules.repeats and f"Stop a run once one tool call has failed {rules.repeats} times",
        "day": rules.day and f"Stop every session once all agents have spent {rough(rules.day)} in a day",
        "cold": rules.cold
        and f"Hold a prompt once if a cold cache makes it {rough(rules.cold)} dearer than /clear",
        "pace": rules.pace and f"Alert, and stop nothing, at {rough(rules.pace)} an hour",
    }
    entries = {name: Text(effect) if effect else Text("off", MUTED) for name, effect in effects.items()}
    for project, budget in settings.project_runs.items():
        entries["run"].append(f"; {rough(budget) if budget else 'off'} in {clean(project)}")
    return glossary(list(entries.items()), width, ACCENT)


def _stopped(trial: Trial) -> Sum:
    return Sum(len(trial.stops), sum((stop.past_usd for stop in trial.stops), 0.0))


def _would_have(trial: Trial, ids: Mapping[str, str], width: int) -> Lines:
    costs = trial.run_costs
    runs, stopped, days = len(costs), _stopped(trial), trial.days()
    said = [Text("No Claude Code run was found. `ctxwatch guard --all` looks further back.")]
    if runs:
        said = [
            _finding(
                f"Stopped {stopped.count:,} of {counted(runs, 'run')}", stopped, "was spent past the stops"
            ),
            _finding(
                f"Held {trial.held.count:,} of {counted(trial.prompts, 'prompt')}", trial.held, "was at stake"
            ),
        ]
        if trial.rules.day:
            said.append(_finding(f"Cut {counted(days.count, 'day')} short", days, "was spent after that"))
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


def _finding(count: str, found: Sum, what: str) -> Text:
    return Text.assemble(
        (f"{count}.", "bold"), f" At most {usd(found.at_most_usd)} {what}." if found.at_most_usd else ""
    )


def _budgets(trial: Trial, width: int) -> Lines:
    if not (largest := max(found.at_most_usd for found in trial.by_budget.values())):
        return []
    rows: list[Cells] = [titles("budget", "stops", "at most", "")]
    for budget, found in trial.by_budget.items():
        is_set = budget == trial.rules.run
        cells = [
            f"{'▸ ' * is_set}{rough(budget)}",
            f"{found.count:,}",
            usd(found.at_most_usd) if found.count else "–",
        ]
        drawn = bar(found.at_most_usd / largest, max(0, min(30, width - 30)), ACCENT)
        rows.append([*(Text(cell, "bold" * is_set) for cell in cells), drawn])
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
        done = follow_up.done
        name = follow_up.title or clean(id_in(done.session))[:8] or "headless jobs"
        figure = {"cold": f"cold, {about(done.usd)}", "repeats": f"{done.repeats} failures"}.get(done.rule)
        then = f"{follow_up.next}, {span(follow_up.next_at - done.at)} later" if follow_up.next_at else "–"
        did = "refused" if done.kind == "turned away" else done.kind
        rows.append([local_time(done.at), name, f"{did}: {figure or f'{done.rule} {usd(done.usd)}'}", then])
    lines = table(rows, width, "<<<<", flexible=1)
    if (earlier := len(follow_ups) - _FOLLOW_UPS_SHOWN) > 0:
        lines.append(Text(f"{earlier:,} earlier ones are in --json", MUTED))
    return lines + (wrap(Text(saved, "green"), width) if (saved := saved_by_holds(follow_ups)) else [])
