"""Draws the lines around the history browser's table: totals, advice, the trail of opened rows and help."""

from collections.abc import Sequence

from rich.text import Text

from ctxwatch.figures import at_least, counted, percent
from ctxwatch.past.grouping import Group
from ctxwatch.render.groups import cost_of
from ctxwatch.render.lines import ACCENT, FRAME, MUTED, Lines, glossary, heading, join_fitting, wrap
from ctxwatch.safe_text import shorten

_GLOSSARY = (
    ("avoidable", "The most that well-timed restarts would have saved, in the main threads."),
    ("misses", "What the main threads paid to write a cache again, after it expired or was broken."),
    ("chart", "Everything listed, over time. The bright part is the selected row's."),
    (
        "filter",
        "Keeps the rows that have each word. A word in no row's name is looked for in all other names.",
    ),
)


def totals_line(whole: Group, days: float, priced_as: str | None, width: int) -> Text:
    """Draw the cost and the number of sessions, with a daily average if `days` is two or more."""
    has_pace = whole.cost_usd and days >= 2
    pace = f"{at_least((whole.cost_usd or 0) / days, whole.unpriced_calls)} a day" if has_pace else ""
    return join_fitting(
        width,
        [
            (0, Text(cost_of(whole) if whole.calls else "no calls", "bold")),
            (1, Text(f"as {priced_as}" if priced_as else "")),
            (2, Text(counted(whole.sessions, "session") if whole.calls else "")),
            (3, Text(pace)),
        ],
    )


def best_action(action: str | None, width: int) -> Lines:
    if action:
        return wrap(Text.assemble((action, "bold green"), ("  t:\xa0show\xa0me", MUTED)), width)
    return wrap(Text("No change to recommend.  t: details", MUTED), width)


def trail_line(names: Sequence[str], can_go_back: bool, width: int) -> Text:
    each = max(4, (width - 3 * len(names)) // len(names))
    shown = (
        names if sum(len(name) + 3 for name in names) <= width else [shorten(name, each) for name in names]
    )
    trail = Text(" ").join(Text.assemble(("› ", MUTED), (name, "bold")) for name in shown)
    return join_fitting(width, [(0, trail), (1, Text("esc: back" if can_go_back else "", MUTED))], "  ")


def progress_lines(task: str, share: float, width: int) -> Lines:
    length = max(4, min(width, 60) - 5)
    done = round(share * length)
    drawn = Text.assemble(("━" * done, ACCENT), ("━" * (length - done), FRAME), f" {percent(share):>4}")
    return [Text(), Text(f"{task}…"), drawn]


def no_history(searched: Sequence[str], width: int) -> Lines:
    lines = [Text(), *wrap("No calls found, so there is no history yet. Looked in:", width)]
    return lines + [line for path in searched for line in wrap(Text(path, MUTED), width, indent=2)]


def no_match(typed: str, names: Sequence[str], width: int) -> Lines:
    there = f" There are: {', '.join(shorten(name, 30) for name in names[:6])}" + (
        "…" if len(names) > 6 else ""
    )
    return [Text(), *wrap(f"Nothing matches “{typed.strip()}”.{there if names else ''}", width)]


def history_terms(width: int) -> Lines:
    return [*heading("The history", width)[1:], *glossary(_GLOSSARY, width, f"bold {ACCENT}"), Text()]
