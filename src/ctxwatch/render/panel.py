"""One session, as a framed panel or folded to a line or two."""

from functools import lru_cache

from msgspec import Struct
from rich.text import Text

from ctxwatch.economics import loops
from ctxwatch.render import advice, figures, phrases
from ctxwatch.render.lines import (
    ACCENT,
    DANGER,
    FRAME,
    MISS,
    MUTED,
    WARNING,
    ZONE_STYLES,
    Lines,
    beside,
    fit,
    join_fitting,
    spread,
)
from ctxwatch.render.plots import cost_plot, valley_plot
from ctxwatch.snapshot import Session
from ctxwatch.text import shorten

_REMEMBERED = 64
_STATUS_WORDS = {"busy": "busy", "waiting": "wait", "closed": "closed", "unknown": ""}
_LEAST_PLOT_HEIGHT = 3


class Seat(Struct, frozen=True):
    """A session and how the user has it."""

    session: Session
    number: int = 0  # 0 outside the monitor
    selected: bool = False
    muted: bool = False
    names_agent: bool = False  # even when folded, since most sessions have another


def panel(seat: Seat, width: int, height: int, pain: float, now: float) -> Lines:
    session, is_dim = seat.session, seat.session.status == "closed" and not seat.selected
    if height == 1:
        lines = [_row(seat, width, phrases.time_left(session, now))]
    elif height == 2:
        below = Text.assemble(" " * 4, _second_line(session, width - 5, now))
        lines = [fit(_row_start(seat, width - 1), width), fit(below, width)]
    else:
        inner, (top, figures_row, bottom) = width - 4, _frame(seat, width)
        room = height - 4 - _LEAST_PLOT_HEIGHT
        texts = [clock_line(session, inner, now), *_notes(session, inner, now)[: max(0, room)]]
        plots = _plots(seat, width, height - 3 - len(texts), pain)
        body = [figures_row, *(_walled(seat, text, inner) for text in texts), *plots]
        lines = [top, *body[: height - 2], bottom]
    return [Text(line.plain, MUTED) for line in lines] if is_dim else lines


def figures_line(session: Session, width: int) -> Text:
    rate = f"{figures.usd(session.usd_per_hour)}/h" if session.usd_per_hour else ""
    parts = [
        (0, _standing(session)),
        (2, Text(phrases.place(session))),
        (1, Text(phrases.cost(session), WARNING if session.unpriced_models else "bold")),
        (4, Text(rate)),
        (3, Text(phrases.context(session))),
    ]
    return join_fitting(width, parts, "   " if width >= 50 else "  ")


def clock_line(session: Session, width: int, now: float) -> Text:
    states, prices = phrases.cache_state(session, now), phrases.next_call(session)
    variants = [" · ".join(filter(None, (state, price))) for price in prices for state in states]
    state, dot, price = phrases.first_fitting(width, variants).partition(" · ")
    return Text.assemble((state, _clock_style(session)), (dot + price, MUTED))


def advice_style(session: Session) -> str:
    return DANGER if session.advice and advice.label(session, session.advice) == "TAIL" else WARNING


def _second_line(session: Session, width: int, now: float) -> Text:
    if session.status == "closed":
        return Text("closed")
    if session.advice is None:
        return clock_line(session, width, now)
    left = phrases.time_left(session, now) if session.cache.state == "warm" else ""
    action = _notes(session, width - len(left) - 3 * bool(left), now)[0]
    return join_fitting(width, [(0, action), (1, Text(left, _clock_style(session)))])


def _notes(session: Session, width: int, now: float) -> Lines:
    """Most pressing first."""
    notes = []
    if session.advice:
        actions = advice.in_brief(session, session.advice)
        notes.append(Text(f"▲ {phrases.first_fitting(width - 2, actions)}", advice_style(session)))
    if session.unpriced_models:
        model, assumed = session.unpriced_models[0], ": ratios assumed" * session.cycle.assumed_prices
        hints = [f"no price for {model}{assumed}, see doctor", f"no price{assumed}, see doctor"]
        notes.append(Text(phrases.first_fitting(width, hints), WARNING))
    notes += [
        Text(note, WARNING if session.cache.ttl_dropped else MUTED)
        for note in phrases.clock_notes(session, now)
    ]
    if session.loop and (session.loop.firings == 1 or loops.is_running(session.loop, now)):
        notes.append(Text(phrases.first_fitting(width, phrases.loop_summary(session.loop)), MUTED))
    return notes


@lru_cache(maxsize=_REMEMBERED)
def _frame(seat: Seat, width: int) -> tuple[Text, Text, Text]:
    session, style = seat.session, _frame_style(seat)
    corners, rule = ("┏┓┗┛", "━") if seat.selected else ("╭╮╰╯", "─")

    def edge(left: Text, right: Text, ends: str) -> Text:
        padded = [Text.assemble(" ", text, " ") if text else text for text in (left, right)]
        start = Text.assemble((ends[0] + rule, style), padded[0])
        return spread(start, Text.assemble(padded[1], (rule + ends[1], style)), width, Text(rule, style))

    model = f"{session.dialect.name} {figures.model_name(session.model)}"
    about = [
        (1, Text(shorten(model, width // 2 - 2), MUTED)),
        (0, Text(_STATUS_WORDS[session.status], MUTED)),
    ]
    right = join_fitting(
        max(6, width // 2 + 2) if width >= 50 else max(6, width - 14 - len(session.title)), about
    )
    room = width - right.cell_len - 10 - len(str(seat.number))
    name = [(0, Text(shorten(session.title, room), "bold")), (1, Text(session.project, MUTED))]
    left = Text.assemble((f"{seat.number} ", f"bold {ACCENT}"), join_fitting(room, name))

    subagents = f"subagents {figures.usd(session.subagent_cost_usd)}" if session.subagents else ""
    footnotes = [
        (2, Text(phrases.misses_summary(session), MISS)),
        (3, Text(subagents, MUTED)),
        (2, Text(f"{session.copied_calls:,} calls inherited" if session.copied_calls else "", MUTED)),
        (0, Text(phrases.skipped(session.skipped_lines), WARNING)),
        (1, Text("muted" * seat.muted, MUTED)),
    ]
    return (
        edge(left, right, corners[:2]),
        _walled(seat, figures_line(session, width - 4), width - 4),
        edge(Text(), join_fitting(width - 8, footnotes), corners[2:]),
    )


@lru_cache(maxsize=_REMEMBERED)
def _plots(seat: Seat, width: int, height: int, pain: float) -> Lines:
    session, inner = seat.session, width - 4
    if height < _LEAST_PLOT_HEIGHT or inner < 20:
        return [_walled(seat, Text(), inner)] * max(0, height)
    left = (inner - 1) // 2
    right = inner - 1 - left
    plots = (
        (cost_plot(session.curve, (left, height), bool(session.subagents)), left),
        (valley_plot(session.cycle, pain, (right, height)), right),
    )
    return [_walled(seat, line, inner) for line in beside(plots, gap=1)]


@lru_cache(maxsize=4 * _REMEMBERED)
def _row_start(seat: Seat, width: int) -> Text:
    session = seat.session
    standing = _standing(session)
    if width < 44 and session.cycle.zone != "tail":  # the zone alone leaves the title more room
        standing = Text(standing.plain.rpartition(" ")[2], standing.style)
    columns = [
        (0, fit(standing, 10 if width < 44 else 13)),
        (2, fit(phrases.place(session), 6)),
        (1, Text(phrases.cost(session).rjust(8), WARNING if session.unpriced_models else "")),
        (3, Text(figures.tokens(session.context_tokens).rjust(4), MUTED)),
    ]
    right = join_fitting(width - (30 if width >= 59 else 22 if width >= 50 else 15), columns, " ")
    flag = ("▲", advice_style(session)) if session.advice and not seat.muted else " "
    room = width - right.cell_len - 5
    agent = f" {session.dialect.name}" if seat.names_agent and room >= 12 else ""
    title = Text.assemble((shorten(session.title, room - len(agent)), "bold" * seat.selected), (agent, MUTED))
    number = (f"{seat.number:>2} ", f"bold {ACCENT}" + " reverse" * seat.selected)
    return Text.assemble(flag, number, fit(title, room), " ", right)


def _row(seat: Seat, width: int, time_left: str) -> Text:
    clock_width = 7 if width >= 44 else 0
    word = "closed" if seat.session.status == "closed" else "muted" if seat.muted else time_left
    clock = (word.rjust(clock_width), _clock_style(seat.session)) if clock_width else ""
    return fit(Text.assemble(_row_start(seat, width - clock_width - 1), clock), width)


def _standing(session: Session) -> Text:
    zone = session.cycle.zone
    return Text(phrases.standing(session), ZONE_STYLES[zone] + " bold" * (zone != "warming"))


def _clock_style(session: Session) -> str:
    if session.advice and session.advice.kind == "expiring":
        return f"bold {WARNING}"
    return {"warm": "", "cold": "blue", "unknown": MUTED}[session.cache.state]


def _frame_style(seat: Seat) -> str:
    if seat.selected:
        return ACCENT
    return advice_style(seat.session) if seat.session.advice and not seat.muted else FRAME


def _walled(seat: Seat, text: Text, inner: int) -> Text:
    wall = ("┃" if seat.selected else "│", _frame_style(seat))
    return Text.assemble(wall, " ", fit(text, inner), " ", wall)
