"""Draws a session's smallest panel: one line of columns, as in the plain list."""

from functools import lru_cache
from typing import NamedTuple

from rich.text import Text

from ctxwatch.monitor.text import pieces
from ctxwatch.monitor.text.entries import SessionEntry
from ctxwatch.monitor.text.remarks import Remark, headline_remark
from ctxwatch.monitor.text.strips import valley_strip
from ctxwatch.render import phrases
from ctxwatch.render.lines import ACCENT, MUTED, Lines, fit, spread

INDENT = 4  # a flag, the number and a space
_WIDEST_NAME = 48  # with the state, once there is a column for the words


class _Column(NamedTuple):
    """One column of the line, and the width of line from which it is shown."""

    title: str
    width: int
    from_width: int = 0  # the least width of a row that has this column
    is_figure: bool = False  # so it is aligned to the right


_VALLEY, _WIDE_VALLEY = _Column("valley", 8), _Column("valley", 12)
_PLACE, _COST = _Column("u", 5), _Column("cost", pieces.COST_WIDTH, is_figure=True)
_STANDING, _CONTEXT = _Column("stands", 10, 96), _Column("context", 13, 118, is_figure=True)
_CACHE, _MODEL = _Column("cache", 13, 150, is_figure=True), _Column("model", 19, 170, is_figure=True)
_WORDS_FROM = 76
_CARDS_MARGIN_FROM = 50  # so that the costs of lines and cards share a column


def row(entry: SessionEntry, width: int, height: int, pain: float, now: float) -> Lines:
    """Draw a session in one line, with its words in a second if `height` allows.

    The same line objects are returned until what they show changes.
    """
    session = entry.session
    remark = headline_remark(entry, now) if height > 1 or width >= _WORDS_FROM else None
    cache = phrases.cache_roughly(session, now) if width >= _CACHE.from_width else ""
    state, at_risk = pieces.state_of(entry, now), phrases.is_at_risk(session, now)
    if at_risk and not (remark or entry.muted):  # the countdown has no other place
        state = (phrases.cold_in(session, now),) * 2
    return _row(entry, width, height, pain, state, remark, cache.removeprefix("cache "), at_risk)


@lru_cache(maxsize=8)
def headings(width: int) -> Text:
    named, columns = _columns(width)
    state = phrases.first_fitting(named - 8, ["state or $/h", "state"])
    cells = [spread(Text("session"), Text(state), named)]
    cells += [_cell(Text(column.title), column) for column in columns]
    return fit(Text("  # " + Text(" ").join(cells).plain, f"bold {MUTED}"), width)


def _columns(width: int) -> tuple[int, list[_Column]]:
    """Return the width for the name and the state, and the columns that follow them."""
    valley = _WIDE_VALLEY if width >= _CONTEXT.from_width else _VALLEY
    columns = [valley, _PLACE, _STANDING, _COST, _CONTEXT, _CACHE, _MODEL]
    columns = [column for column in columns if width >= column.from_width]
    room = (
        width
        - INDENT
        - (2 if width >= _CARDS_MARGIN_FROM else 1)
        - sum(column.width + 1 for column in columns)
    )
    if width < _WORDS_FROM:
        return room, columns
    named = min(_WIDEST_NAME, room * 4 // 7)
    return named, [*columns, _Column(" latest", room - named - 1)]


@lru_cache(maxsize=256)
def _row(
    entry: SessionEntry,
    width: int,
    height: int,
    pain: float,
    state: tuple[str, str],
    remark: Remark | None,
    cache: str,
    at_risk: bool,
) -> Lines:
    session, (named, columns) = entry.session, _columns(width)
    zone_style = pieces.zone_style(session, at_risk)
    contents = {
        _PLACE: Text(phrases.place(session), zone_style),
        _STANDING: Text(phrases.standing(session)[-1], zone_style),
        _COST: pieces.cost(entry),
        _CONTEXT: Text(phrases.context(session), MUTED),
        _CACHE: Text(cache, MUTED),
        _MODEL: Text(phrases.agent_and_model(session), MUTED),
        columns[0]: valley_strip(session.cycle, pain, columns[0].width),
    }
    if width >= _WORDS_FROM and height == 1:
        contents[columns[-1]] = Text.assemble(" ", *pieces.words(entry, columns[-1].width - 1, remark=remark))
    number = Text(f"{entry.number:>2}", f"bold reverse {ACCENT}" if entry.selected else f"bold {ACCENT}")
    cells = [spread(*pieces.name_and_state(entry, state, named), named)]
    cells += [_cell(contents.get(column, Text()), column) for column in columns]
    line = fit(Text.assemble(_flag(entry, at_risk), number, " ", Text(" ").join(cells)), width)
    if not (entry.is_live or entry.selected or entry.ended_unseen):
        line = Text(line.plain, MUTED)
    below = pieces.words(entry, width - INDENT - 1, remark=remark) if height > 1 else []
    return [line, *(fit(Text.assemble(" " * INDENT, text), width) for text in below)]


def _flag(entry: SessionEntry, at_risk: bool) -> Text:
    if entry.selected:
        return Text("▶", pieces.frame_style(entry))
    is_flagged = entry.is_live and (entry.has_advice or (at_risk and not entry.muted))
    return Text("▲", pieces.advice_style(entry.session)) if is_flagged else Text(" ")


def _cell(text: Text, column: _Column) -> Text:
    """Pad a cell to its column. A figure that is wider keeps its digits, and pushes the rest along."""
    if column is _COST or (column.is_figure and text.cell_len <= column.width):
        return Text.assemble(" " * (column.width - text.cell_len), text)
    return fit(text, column.width)
