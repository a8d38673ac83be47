"""Everything about one session, at length."""

from itertools import chain

from rich.text import Text

from ctxwatch.render import advice, figures, phrases, plots
from ctxwatch.render.explanations import (
    heavy_items,
    loop_costs,
    miss_ledger,
    model_inputs,
    priced_moves,
    subagents,
)
from ctxwatch.render.lines import ACCENT, MUTED, WARNING, Lines, beside, fit, heading, join_fitting, wrap
from ctxwatch.render.panel import Seat, advice_style, clock_line, figures_line
from ctxwatch.snapshot import Session
from ctxwatch.text import clean, shorten

_TWO_COLUMNS_FROM = 100
_GAP = 3


def details_top(seat: Seat, width: int, now: float) -> Lines:
    """The part that stays in view, and the only one that changes each second."""
    session = seat.session
    about = [
        (0, Text(shorten(session.title, width - 6), "bold")),
        (2, Text(session.project, MUTED)),
        (1, Text(f"{session.dialect.name} {figures.model_name(session.model)}", MUTED)),
        (3, Text("" if session.status == "unknown" else session.status, MUTED)),
        (0, Text("muted" * seat.muted, MUTED)),
    ]
    return [
        Text.assemble(
            (f" {seat.number} " if seat.number else "", f"bold reverse {ACCENT}"),
            " ",
            join_fitting(width - 5, about),
        ),
        Text.assemble(" ", figures_line(session, width - 2)),
        Text.assemble(" ", clock_line(session, width - 2, now)),
        *(Text(f" {note}", WARNING) for note in phrases.clock_notes(session, now)),
    ]


def details_body(session: Session, width: int, plot_height: int, pain: float, now: float) -> Lines:
    columns = 2 if width >= _TWO_COLUMNS_FROM else 1
    each = (width - _GAP * (columns - 1)) // columns
    size = (each, plot_height)
    line = advice.advice_line(session, now)
    valley = [Text(), *plots.valley_plot(session.cycle, pain, size)]
    cost = [Text(), *plots.cost_plot(session.curve, size, bool(session.subagents))]
    per_call = [Text(), *plots.per_call_plot(session.curve, size)]
    context = [Text(), *plots.context_plot(session.curve, session.window_tokens, size)]
    inputs, moves, loop, misses, heavy, helpers, source = (
        [*heading(title, each), *body] if (body := section(session, each)) else []
        for title, section in (
            ("The model's inputs", model_inputs),
            ("Next move (estimates)", priced_moves),
            ("Loop", loop_costs),
            ("Cache misses", miss_ledger),
            ("Heavy items this cycle", heavy_items),
            ("Subagents", subagents),
            ("Source", _source),
        )
    )
    lines = wrap(Text(f"▲ {line}", advice_style(session)), width) if line else []
    if columns == 1:
        return list(
            chain(lines, valley, inputs, moves, loop, cost, misses, per_call, context, heavy, helpers, source)
        )
    left, right = (
        [*valley, *context, *inputs, *heavy, *source],
        [*cost, *per_call, *moves, *loop, *misses, *helpers],
    )
    return lines + beside((([fit(line, each) for line in column], each) for column in (left, right)), _GAP)


def _source(session: Session, width: int) -> Lines:
    lines = wrap(Text(clean(session.path), MUTED), width)
    if session.copied_calls:
        inherited = figures.counted(session.copied_calls, "call")
        lines += wrap(f"This is a fork. Its parent paid for {inherited}, and for any misses in them.", width)
    if session.skipped_lines:
        lines += wrap(Text(phrases.why_skipped(session.skipped_lines), WARNING), width)
    if session.unpriced_models:
        hint = f"No price for {', '.join(session.unpriced_models)}. `ctxwatch doctor` shows how to set one."
        lines += wrap(Text(hint, WARNING), width)
    return lines
