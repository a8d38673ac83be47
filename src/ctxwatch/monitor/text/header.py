"""Draws the monitor's header (counts of sessions, spending, and use of plans) and the legend's row."""

from collections.abc import Container, Sequence
from functools import lru_cache

from rich.text import Text

from ctxwatch import figures
from ctxwatch.monitor.text import away
from ctxwatch.monitor.text.entries import SessionEntry
from ctxwatch.render import phrases, plans, runs
from ctxwatch.render.lines import (
    ACCENT,
    BLOCKED,
    DANGER,
    FRAME,
    MUTED,
    WARNING,
    Lines,
    bar,
    fit,
    join_fitting,
    spread,
)
from ctxwatch.snapshot import Plan, Progress, Snapshot

_LEGENDS = (
    "●: where it stands · u 2.0 = twice the best number of calls per restart · +%: what old context adds",
    "●: where it stands · u 2.0 = twice the best length · +%: what old context adds",
    "●: where it stands · u 2.0 = twice the best length",
    "u 2.0 = twice the best length",
    "u: length ÷ best",
)


def header(
    snapshot: Snapshot,
    entries: Sequence[SessionEntry],
    width: int,
    in_banner: Container[Plan | None] = (),
    is_short: bool = False,
    has_away_line: bool = True,
) -> Lines:
    """Draw the header, without the plans that are `in_banner`.

    On a screen that `is_short`, plans get a row of their own only once one is nearly used. What has
    ended unseen is counted here, unless the screen `has_away_line` for it.
    """
    totals = _totals(snapshot, entries, width - 11, has_away_line)
    top = Text.assemble((" ctxwatch ", f"bold reverse {ACCENT}"), " ", totals)
    shown = [plan for plan in snapshot.limits if plan not in in_banner]
    use = _plan_use(shown, snapshot.at, width - 2)
    if top.cell_len + use.cell_len + 3 <= width or not use:
        lines = [spread(top, Text.assemble(use, " "), width)]
    elif is_short and not any(plans.is_nearly_used(plan) or plan.is_in_trouble for plan in shown):
        lines = [top]
    else:
        lines = [top, Text.assemble(" ", use)]
    if snapshot.loading:
        lines.append(progress_line(snapshot.loading, width))
    if snapshot.problems:
        more = f" (+{len(snapshot.problems) - 1} more)" if len(snapshot.problems) > 1 else ""
        problem = snapshot.problems[0] + more
        room = max(1, width - 15)
        lines.append(
            Text(f" cannot read {problem if len(problem) <= room else '…' + problem[-room:]}", DANGER)
        )
    return [fit(line, width) for line in lines]


def need_you(entries: Sequence[SessionEntry]) -> str:
    count = sum(entry.needs_you for entry in entries)
    return f"{count} {'needs' if count == 1 else 'need'} you" if count else ""


@lru_cache(maxsize=4)
def legend(width: int) -> Text:
    """Draw the rule between the banner and the panels, which explains their signs."""
    said = Text(phrases.first_fitting(width - 6, [f"{text} · $/h: 15-min mean" for text in _LEGENDS]), MUTED)
    said.highlight_words(["●", "u 2.0", "u:", "+%", "$/h"], "not dim")
    start = Text.assemble(("── ", FRAME), said, " ")
    return spread(start, Text(), width, Text("─", FRAME))


def _totals(snapshot: Snapshot, entries: Sequence[SessionEntry], width: int, has_away_line: bool) -> Text:
    live = [entry for entry in entries if entry.is_live]
    working, done = sum(entry.shows_activity for entry in live), sum(entry.is_done for entry in live)
    closed = sum(entry.session.status == "closed" for entry in entries)
    older, needing = len(entries) - len(live) - closed, need_you(live)
    unguarded = sum(entry.session.unguarded is not None for entry in entries)
    incomplete = any(session.unpriced_models for session in snapshot.sessions)
    rate = sum(entry.session.burn_rate for entry in live)
    totals = [
        (4 if needing or working or done else 1, Text(f"{len(live)} live")),
        (0, Text(needing, f"bold {BLOCKED}")),
        (0, Text(f"{unguarded} unguarded" if unguarded else "", f"bold {DANGER}")),
        (0, Text() if has_away_line else away.in_brief(snapshot.outcomes)),
        (1, Text(f"{working} working" if working else "")),
        (2, Text(f"{done} done" if done else "", "green")),
        (6, Text(f"{closed} closed" if closed else "", MUTED)),
        (6, Text(f"{older} older" if older else "", MUTED)),
        (0, _spending(snapshot, incomplete)),
        (5, Text(figures.per_hour(rate, incomplete) if rate else "")),
        (0, Text(f"as {figures.model_name(snapshot.priced_as)}" if snapshot.priced_as else "", WARNING)),
        (3, Text(phrases.skipped(snapshot.skipped_lines), WARNING)),
    ]
    return join_fitting(width, totals)


def _spending(snapshot: Snapshot, incomplete: bool) -> Text:
    """Draw today's spending, or the sessions' total where they were named one by one."""
    if (day := snapshot.day) and (snapshot.sessions or day.cost_usd or day.budget_usd):
        return Text(runs.day_use(day), f"bold {DANGER}" if day.breach else "bold")
    return Text(figures.at_least(snapshot.cost_usd, incomplete) if snapshot.sessions else "", "bold")


def progress_line(progress: Progress, width: int) -> Text:
    label = f" {phrases.reading(progress)} "
    return Text.assemble((label, MUTED), bar(progress.share, max(1, min(40, width - len(label) - 1)), ACCENT))


def _plan_use(shown: Sequence[Plan], now: float, width: int) -> Text:
    """Draw how much of each plan is used. The fullest plan's wording is the last to be shortened."""
    if not shown:
        return Text()
    ranks = sorted(shown, key=lambda plan: -plan.used)
    for fullest, others in ((0, 0), (0, 2), (1, 2), (2, 2)):
        parts = []
        for before, plan in zip([None, *shown], shown, strict=False):
            agent = "" if before and before.agent == plan.agent else f"{plan.agent} "
            words = plans.use(plan, now)[fullest if plan is ranks[0] else others]
            style = MUTED if plan.forecast == "stale" else WARNING if plans.is_nearly_used(plan) else ""
            parts.append((ranks.index(plan), Text.assemble((agent, MUTED), (words, style))))
        if sum(text.cell_len + 3 for _, text in parts) - 3 <= width:
            break
    else:  # some must go, so each names its agent
        parts = [(ranks.index(plan), Text(f"{plan.agent} {plans.use(plan, now)[2]}")) for plan in shown]
    return join_fitting(width, parts)
