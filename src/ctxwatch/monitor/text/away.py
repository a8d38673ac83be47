"""Words what happened while the user was away: in one line, as a list by project, and for one job."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, assert_never, get_args

from rich.text import Text

from ctxwatch import figures
from ctxwatch.monitor.text import pieces, wants
from ctxwatch.render import runs
from ctxwatch.render.lines import (
    ACCENT,
    BLOCKED,
    DANGER,
    MUTED,
    WARNING,
    Lines,
    fit,
    heading,
    join_fitting,
    spread,
    wrap,
)
from ctxwatch.rules.rule import failing_call
from ctxwatch.safe_text import clean, shorten
from ctxwatch.snapshot import Outcome, OutcomeKind

_KINDS = get_args(OutcomeKind)
_STYLES: dict[OutcomeKind, str] = {
    "stopped": DANGER,
    "failed": DANGER,
    "asked": BLOCKED,
    "unfinished": WARNING,
    "finished": "green",
}
_ANY_WIDTH = 10_000
_ROOMY_FROM, _WORDS_BESIDE_FROM = 56, 100  # columns
_PRINTED_PROJECTS, _PRINTED_RESUMES = 5, 5
_INDENT = 4


class ListRow(NamedTuple):
    """One selectable row of the list: a project's heading, a job, or the project's jobs that are folded."""

    project: str
    outcomes: Sequence[Outcome]
    kind: Literal["project", "job", "more"]
    height: int = 1


def to_report(outcomes: Iterable[Outcome]) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.is_to_report]


def away_line(outcomes: Sequence[Outcome], width: int, keys: bool = True) -> Lines:
    """Say what has ended during an absence. There is no line once the list has been seen."""
    if not (news := [outcome for outcome in outcomes if outcome.is_news]):
        return []
    whole = _summary(news, _ANY_WIDTH)
    if not keys:
        return wrap(Text.assemble(("While you were away: ", "bold"), whole), width, indent=1)
    starts = ["Press a to see what ended while you were away: ", "While you were away (press a): "]
    fitting = [start for start in starts if len(start) + whole.cell_len < width]
    start = Text(
        next(iter(fitting), "While away (press a): " if width >= _ROOMY_FROM else "Press a: "), "bold"
    )
    start.highlight_regex(r"\ba\b", ACCENT)
    return [fit(Text.assemble(" ", start, _summary(news, width - 1 - start.cell_len)), width)]


def in_brief(outcomes: Sequence[Outcome]) -> Text:
    """Count the jobs that need a visit, or else those that ended during an absence, for the header."""
    if troubled := [outcome for outcome in outcomes if outcome.needs_visit]:
        return Text.assemble(_trouble(troubled), " (a)")
    news = sum(outcome.is_news for outcome in outcomes)
    return Text(f"{news:,} ended (a)" if news else "")


def list_top(outcomes: Sequence[Outcome], width: int) -> Lines:
    name = "While you were away" if any(each.is_news for each in outcomes) else "Ended in the last day"
    title = Text(f" {name} ", f"bold reverse {ACCENT}")
    if title.cell_len + (whole := _summary(outcomes, _ANY_WIDTH)).cell_len < width:
        return [Text.assemble(title, " ", whole)]
    counts = Text.assemble(" ", _summary(outcomes, width - 1, with_cost=False))
    return [spread(title, Text(f"{_cost(outcomes)} ", "bold"), width), counts]


def list_rows(outcomes: Sequence[Outcome], width: int, height: int) -> list[ListRow]:
    """Fit the list to `height`: a row for each project, and as many jobs as there is room for.

    The troubled jobs get the room first. The projects take turns, so that none crowds out the others.
    """
    groups = _by_project(outcomes)
    room, shown = height - len(groups), dict.fromkeys(groups, 0)
    # In a narrow list, words take a second line, unless that could hide a troubled job.
    has_words = 2 * sum(outcome.is_trouble for outcome in outcomes) + len(groups) <= room
    jobs_of = {name: [_job_row(job, width, has_words) for job in jobs] for name, jobs in groups.items()}
    turns = [(not job.is_trouble, turn, name) for name in groups for turn, job in enumerate(groups[name])]
    for _, turn, name in sorted(turns, key=lambda each: each[:2]):
        # The row that counts the rest comes with a project's first job, and goes with its last.
        is_first, is_last = turn == 0, turn == len(groups[name]) - 1
        room -= jobs_of[name][turn].height + int(is_first) - int(is_last)
        if room < 0:
            break
        shown[name] += 1
    rows = []
    for name, jobs in groups.items():
        rows += [ListRow(name, jobs, "project"), *jobs_of[name][: shown[name]]]
        rows += [ListRow(name, jobs[shown[name] :], "more")] if 0 < shown[name] < len(jobs) else []
    return rows


def every_job(outcomes: Sequence[Outcome], width: int) -> list[ListRow]:
    return [_job_row(outcome, width) for outcome in sorted(outcomes, key=_urgency)]


def draw_row(row: ListRow, width: int, is_selected: bool = False) -> Lines:
    flag, jobs = Text("▶" if is_selected else " ", f"bold {ACCENT}"), row.outcomes
    cost = Text(f"{_cost(jobs)} ".rjust(pieces.COST_WIDTH + 2), "bold" if row.kind == "project" else "")
    room, chosen = width - 1 - cost.cell_len, " reverse" if is_selected else ""
    match row.kind:
        case "project":
            name = Text(shorten(row.project or "no project", room // 2), f"bold {ACCENT}{chosen}")
            left = Text.assemble(name, "  ", _summary(jobs, room - name.cell_len - 2, with_cost=False))
        case "more":
            left = Text.assemble(
                "  ", ("and", f"bold{chosen}"), " ", _summary(jobs, room - 6, with_cost=False)
            )
        case "job":
            state, is_roomy = _state(jobs[0]), width >= _ROOMY_FROM
            left = Text.assemble("  ", state, " " * max(1, (11 if is_roomy else 9) - state.cell_len))
            left.append(figures.local_time(jobs[0].at, "%H:%M ") if is_roomy else "", MUTED)
            mark = "unguarded " if jobs[0].unguarded else ""
            title = Text.assemble((mark, DANGER), (jobs[0].title, f"bold{chosen}" if is_selected else ""))
            if width >= _WORDS_BESIDE_FROM:
                title = Text.assemble(fit(title, width // 4), "  ", (words(jobs[0]), MUTED))
            left.append(title)
        case _:
            assert_never(row.kind)
    below = [fit(Text(" " * (_INDENT + 1) + words(jobs[0]), MUTED), width - 1)] if row.height > 1 else []
    return [Text.assemble(flag, fit(left, room), cost), *below]


def outcome_page(outcome: Outcome, width: int) -> Lines:
    """Draw all that is known of one job, starting with how to resume it."""
    command = wants.whole_resume_lines(outcome.resume, width)
    facts = filter(None, (_cost([outcome]), figures.local_time(outcome.at, "%a %H:%M"), outcome.project))
    lines = wrap(Text(outcome.title, "bold"), width)
    lines += wrap(Text.assemble(_state(outcome), (f" · {' · '.join(facts)}", MUTED)), width)
    lines += heading("Press r to copy its resume command" if outcome.resume else "Resume", width)
    for line in command if outcome.resume else ["It cannot be resumed from here. Run the job again."]:
        lines += wrap(line, width)
    if outcome.stop:
        lines += [
            *heading("Why the guard stopped it", width),
            *wrap(runs.why_stopped(outcome.stop, outcome.run), width),
        ]
    if outcome.unguarded:
        lines += [*heading("It was unguarded", width), *wrap(runs.why_unguarded(outcome.unguarded), width)]
    if outcome.reply or outcome.last_tool:
        lines += heading("Last words" if outcome.reply else "Last tool call", width)
        said = filter(None, map(clean, (outcome.reply or outcome.last_tool).splitlines()))
        lines += [line for paragraph in said for line in wrap(paragraph, width)]
    return lines


def printed(outcomes: Sequence[Outcome], width: int) -> Lines:
    """Draw a row for each project, and the commands that resume the first troubled jobs, for `--once`."""
    groups = list(_by_project(outcomes).items())
    rows = [ListRow(name, jobs, "project") for name, jobs in groups[:_PRINTED_PROJECTS]]
    if others := [job for _, jobs in groups[_PRINTED_PROJECTS:] for job in jobs]:
        rows.append(ListRow("", others, "more"))
    lines = [line for row in rows for line in draw_row(row, width)]
    troubled = sorted((outcome for outcome in outcomes if outcome.needs_visit), key=_urgency)
    for job in troubled[:_PRINTED_RESUMES]:
        named = Text.assemble(" ", _state(job), " ", (job.title, "bold"), (f" · {job.project}", MUTED))
        lines += [Text.assemble(fit(named, width - 9), f"{_cost([job])} ".rjust(9))]
        lines += [fit(Text(" " * _INDENT + words(job), MUTED), width)]
        command = wants.whole_resume_lines(job.resume, width - _INDENT)
        lines += [Text(" " * _INDENT + line) for line in command if line]
    if (rest := len(troubled) - _PRINTED_RESUMES) > 0:
        way = f"For {rest:,} more, run ctxwatch and press a, or see ctxwatch --json."
        lines += wrap(Text(way, MUTED), width, indent=1)
    return lines


def words(outcome: Outcome) -> str:
    """Say why a job was stopped, or else give its error, its question, its last words or its last tool."""
    if outcome.stop:
        return next(iter(failing_call(outcome.run)), None) or runs.why_stopped(outcome.stop, outcome.run)
    if outcome.want and outcome.want.words:
        return outcome.want.words if outcome.kind == "failed" else f'"{outcome.want.words}"'
    return outcome.last_tool


def _summary(outcomes: Sequence[Outcome], width: int, with_cost: bool = True) -> Text:
    """Count the outcomes in `width`. Where the kinds do not all fit, the troubled ones are counted as one."""
    cost = [Text(_cost(outcomes), "bold")] if with_cost else []
    count = sum(outcome.unguarded is not None for outcome in outcomes)
    unguarded = [Text(f"{count:,} unguarded", DANGER)] if count else []
    whole = Text.assemble((" · ", MUTED)).join([*_counts(outcomes), *unguarded, *cost])
    if whole.cell_len <= width:
        return whole
    troubled = _trouble([outcome for outcome in outcomes if outcome.is_trouble])
    others = _counts([outcome for outcome in outcomes if not outcome.is_trouble])
    ranked = [(0, troubled), *((2, text) for text in others), *((1, text) for text in unguarded + cost)]
    return join_fitting(width, ranked, ", ")


def _counts(outcomes: Sequence[Outcome]) -> list[Text]:
    counts = Counter(outcome.kind for outcome in outcomes)
    return [Text(f"{counts[kind]:,} {kind}", _STYLES[kind]) for kind in _KINDS if counts[kind]]


def _trouble(troubled: Sequence[Outcome]) -> Text:
    kinds = _counts(troubled)
    return Text(f"{len(troubled):,} to check", DANGER) if len(kinds) > 1 else Text().join(kinds)


def _state(outcome: Outcome) -> Text:
    if outcome.needs_visit:
        return Text(outcome.kind.upper(), f"bold {_STYLES[outcome.kind]}")
    return Text(outcome.kind, MUTED if outcome.is_trouble else _STYLES[outcome.kind])


def _cost(outcomes: Sequence[Outcome]) -> str:
    costs = [outcome.cost_usd for outcome in outcomes if outcome.cost_usd is not None]
    return figures.at_least(sum(costs) if costs else None, any(each.has_unpriced_calls for each in outcomes))


def _job_row(outcome: Outcome, width: int, has_words: bool = True) -> ListRow:
    is_tall = has_words and outcome.is_trouble and width < _WORDS_BESIDE_FROM
    return ListRow(outcome.project, [outcome], "job", 2 if is_tall else 1)


def _urgency(outcome: Outcome) -> tuple[float, ...]:
    return _KINDS.index(outcome.kind), -(outcome.cost_usd or 0), -outcome.at


def _by_project(outcomes: Iterable[Outcome]) -> dict[str, list[Outcome]]:
    """Group the outcomes. Both the projects and their jobs come in order of urgency."""
    groups: dict[str, list[Outcome]] = {}
    for outcome in sorted(outcomes, key=_urgency):
        groups.setdefault(outcome.project, []).append(outcome)
    return groups
