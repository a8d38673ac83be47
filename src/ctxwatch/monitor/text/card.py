"""Draws a card: a session's mid-size panel of three rows, with one-row charts in place of the plots."""

from functools import lru_cache

from rich.text import Text

from ctxwatch.monitor.text import pieces
from ctxwatch.monitor.text.entries import SessionEntry
from ctxwatch.monitor.text.remarks import Remark, headline_remark
from ctxwatch.monitor.text.strips import cost_strip, valley_strip
from ctxwatch.render import phrases
from ctxwatch.render.lines import MUTED, Lines, fit, spread

_MARGINS = 4  # the bracket and a space, and two spaces before the next column
_WIDEST_STRIP, _NARROWEST_STRIP = 24, 4
_CONTEXT_FROM = 48


def card(entry: SessionEntry, width: int, pain: float, top_usd: float, now: float) -> Lines:
    """Draw a card. The same line objects are returned until what they show changes."""
    state = pieces.state_of(entry, now)
    at_risk = phrases.is_at_risk(entry.session, now)
    return _card(entry, width, pain, top_usd, state, headline_remark(entry, now), at_risk)


@lru_cache(maxsize=128)
def _card(
    entry: SessionEntry,
    width: int,
    pain: float,
    top_usd: float,
    state: tuple[str, str],
    remark: Remark | None,
    at_risk: bool,
) -> Lines:
    inner, number, cost = width - _MARGINS, pieces.number(entry), pieces.cost(entry)
    name, said = pieces.name_and_state(entry, state, inner - number.cell_len - cost.cell_len - 2)
    rows = (
        spread(Text.assemble(number, " ", name), Text.assemble(said, " ", cost), inner),
        *pieces.words(entry, inner, remark=remark),
        _strips(entry, inner, pain, top_usd, at_risk),
    )
    bracket, style = "┏┃┗" if entry.selected else "╭│╰", pieces.frame_style(entry)
    return [
        fit(Text.assemble((edge, style), " ", row), width) for edge, row in zip(bracket, rows, strict=True)
    ]


def _strips(entry: SessionEntry, width: int, pain: float, top_usd: float, at_risk: bool) -> Text:
    session = entry.session
    figures = Text.assemble(
        phrases.place(session).ljust(6),
        (phrases.standing(session)[-1].ljust(10), pieces.zone_style(session, at_risk)),
    )
    context = Text(phrases.context_size(session).rjust(5) if width >= _CONTEXT_FROM else "", MUTED)
    room = width - figures.cell_len - context.cell_len - 4
    valley_width = max(_NARROWEST_STRIP, min(_WIDEST_STRIP, room * 3 // 5))
    cost = cost_strip(session.curve, top_usd, min(_WIDEST_STRIP, room - valley_width))
    left = Text("  ").join([cost, valley_strip(session.cycle, pain, valley_width), figures])
    return Text.assemble(fit(left, width - context.cell_len), context)
