"""Draws a session's full-size panel: a frame around its latest words, its figures and two plots."""

from functools import lru_cache
from itertools import islice

from rich.text import Text

from ctxwatch import figures
from ctxwatch.monitor.text import pieces
from ctxwatch.monitor.text.entries import SessionEntry
from ctxwatch.monitor.text.plots import cost_plot, valley_plot
from ctxwatch.monitor.text.remarks import Remark, other_remarks, pressing_remarks
from ctxwatch.render import advice, phrases
from ctxwatch.render.lines import ACCENT, MUTED, WARNING, Lines, beside, fit, join_fitting, spread
from ctxwatch.safe_text import shorten

LEAST_HEIGHT = 9
_FRAME_WIDTH = 4  # both sides, with the space inside each
_GAP = 2
_CACHE_SIZE = 64
_NOTE_ROWS_FROM = (11, 16, 26)  # at each of these heights, one more row holds a remark
_STACKED_FROM = 14  # rows of plots, if the panel is also narrow
_WIDE_VALLEY = 33  # the width at which the valley has room for its title and its axis


def panel(entry: SessionEntry, width: int, height: int, pain: float, now: float) -> Lines:
    """Draw a session in exactly `height` lines.

    A line is the same object until what it shows changes. The cache's countdown shows seconds only if the
    session is selected, or has money on a cache that is about to expire.
    """
    session, at_risk = entry.session, phrases.is_at_risk(entry.session, now)
    note_rows = sum(height >= least for least in _NOTE_ROWS_FROM)
    pressing = tuple(islice(pressing_remarks(entry, now), note_rows + 1))
    others = tuple(islice(other_remarks(entry, now), note_rows))
    words, notes = _texts(entry, width, note_rows, pressing, others)
    ticks = (entry.selected or at_risk) and session.status != "closed"
    cache = phrases.cache_state(session, now)[0] if ticks else phrases.cache_roughly(session, now)
    lines = [_top(entry, width, pieces.state_of(entry, now)), *words]
    lines += [_figures(entry, width, cache, at_risk), *notes]
    return [*lines, *_plots(entry, width, height - len(lines) - 1, pain), _bottom(entry, width)]


def figures_line(entry: SessionEntry, width: int, at_risk: bool, *more: tuple[int, Text]) -> Text:
    """Draw u, the cycle's zone and the context's size, with `more` ranked parts after them."""
    session = entry.session
    wordings = phrases.standing(session)[-1 if entry.reason_in_banner else 0 :]
    rest = [(2, Text(phrases.context(session), WARNING if advice.limit_warning(session) else MUTED)), *more]
    place = Text(phrases.place(session), "bold")
    room = width - sum(text.cell_len + 2 for _, text in [(0, place), *rest] if text)
    standing = Text(phrases.first_fitting(room, wordings), pieces.zone_style(session, at_risk))
    return join_fitting(width, [(0, place), (0, standing), *rest], "  ")


@lru_cache(maxsize=_CACHE_SIZE)
def _figures(entry: SessionEntry, width: int, cache: str, at_risk: bool) -> Text:
    clock = (1, Text(cache, f"bold {WARNING}")) if at_risk else (3, Text(cache, MUTED))
    return _framed(entry, figures_line(entry, width - _FRAME_WIDTH, at_risk, clock), width)


@lru_cache(maxsize=_CACHE_SIZE)
def _texts(
    entry: SessionEntry, width: int, note_rows: int, pressing: tuple[Remark, ...], others: tuple[Remark, ...]
) -> tuple[Lines, Lines]:
    """Draw the session's words, and the rows of remarks. Long words may take a row from the remarks.

    Rows with no remark stay blank, so that the plots keep their place.
    """
    inner, most_lines = width - _FRAME_WIDTH, 2 if entry.is_unanswered or note_rows > len(pressing) else 1
    words = pieces.words(entry, inner, most_lines, pressing[0] if pressing and not note_rows else None)
    notes = [Text(phrases.first_fitting(inner, note.wordings), note.style) for note in pressing + others]
    notes = [*notes, *[Text()] * note_rows][: max(0, note_rows + 1 - len(words))]
    return [_framed(entry, line, width) for line in words], [_framed(entry, line, width) for line in notes]


@lru_cache(maxsize=_CACHE_SIZE)
def _top(entry: SessionEntry, width: int, state: tuple[str, str]) -> Text:
    number, cost = pieces.number(entry), pieces.cost(entry)
    name, said = pieces.name_and_state(entry, state, width - number.cell_len - cost.cell_len - 7, gap=3)
    corners = "┏┓" if entry.selected else "╭╮"
    return _edge(entry, Text.assemble(number, " ", name), Text.assemble(said, " ", cost), corners, width)


@lru_cache(maxsize=_CACHE_SIZE)
def _bottom(entry: SessionEntry, width: int) -> Text:
    """Draw the bottom of the frame, with the action at the left and footnotes in the room that it leaves."""
    session, action = entry.session, _action(entry, width - 8)
    room = width - 8 - (action.cell_len + 3 if action else 0)
    footnotes = [
        (2, Text(phrases.misses_summary(session), MUTED)),
        (4, Text(f"subagents {figures.usd(session.subagent_cost_usd)}" if session.subagents else "", MUTED)),
        (2, Text(f"{session.copied_calls:,} calls inherited" if session.copied_calls else "", MUTED)),
        (0, Text(phrases.skipped(session.skipped_lines), WARNING)),
        (3, Text(phrases.agent_and_model(session), MUTED)),
    ]
    fitting = [(rank, text) for rank, text in footnotes if text.cell_len <= room]
    return _edge(entry, action, join_fitting(room, fitting), "┗┛" if entry.selected else "╰╯", width)


def _action(entry: SessionEntry, width: int) -> Text:
    """Draw what to do about the session, unless the banner says it or only cents are at stake."""
    session = entry.session
    if its_advice := entry.advice_for_panel:
        action = phrases.first_fitting(width, advice.actions(session, its_advice))
        return Text(shorten(action, width), f"bold {pieces.advice_style(session)}")
    if session.resume and entry.selected and not entry.is_live:
        return Text.assemble(
            ("r", f"bold {ACCENT}"), shorten(" copies the command that resumes it", width - 1)
        )
    return Text()


@lru_cache(maxsize=_CACHE_SIZE)
def _plots(entry: SessionEntry, width: int, height: int, pain: float) -> Lines:
    """Draw the cost curve and the valley: side by side, or one over the other in a tall, narrow panel."""
    session, inner = entry.session, width - _FRAME_WIDTH

    def cost(size: tuple[int, int]) -> Lines:
        return cost_plot(session.curve, size, bool(session.subagents), session.restarts)

    if height >= _STACKED_FROM and inner < 5 * height:
        lines = cost((inner, height // 2)) + valley_plot(session.cycle, pain, (inner, height - height // 2))
    else:
        right = max(inner // 2, min(_WIDE_VALLEY, inner * 5 // 8))
        left = inner - _GAP - right
        lines = beside(
            [(cost((left, height)), left), (valley_plot(session.cycle, pain, (right, height)), right)], _GAP
        )
    return [_framed(entry, line, width) for line in lines]


def _edge(entry: SessionEntry, left: Text, right: Text, corners: str, width: int) -> Text:
    style, rule = pieces.frame_style(entry), "━" if entry.selected else "─"
    start = Text.assemble((corners[0] + rule, style), *((" ", left, " ") if left else ()))
    end = Text.assemble(*((" ", right, " ") if right else ()), (corners[1], style))
    return spread(start, end, width, Text(rule, style))


def _framed(entry: SessionEntry, text: Text, width: int) -> Text:
    side = ("┃" if entry.selected else "│", pieces.frame_style(entry))
    return Text.assemble(side, " ", fit(text, width - _FRAME_WIDTH), " ", side)
