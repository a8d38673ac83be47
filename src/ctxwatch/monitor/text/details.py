"""Draws the details screen, which shows everything about one session, and the hand-off screen."""

from collections.abc import Sequence
from itertools import chain
from typing import assert_never

from rich.text import Text

from ctxwatch import figures
from ctxwatch.monitor.text import explanations, pieces, plots, wants
from ctxwatch.monitor.text.entries import SessionEntry
from ctxwatch.monitor.text.panel import figures_line
from ctxwatch.render import advice, phrases, plans, runs
from ctxwatch.render.lines import (
    ACCENT,
    BLOCKED,
    DANGER,
    MUTED,
    WARNING,
    Lines,
    beside,
    fit,
    heading,
    spread,
    wrap,
)
from ctxwatch.rules.registry import RUN_RULES
from ctxwatch.safe_text import clean
from ctxwatch.snapshot import Advice, CacheClock, Plan, Session

_TWO_COLUMNS_FROM = 100
_GAP = 3
_REPLY_LINES = 12  # at each end


def details_top(entry: SessionEntry, width: int, now: float) -> Lines:
    """Draw the top of the details screen, which stays in view."""
    session = entry.session
    number = Text(f" {entry.number} " if entry.number else "", f"bold reverse {ACCENT}")
    said = pieces.styled_state(entry, pieces.state_of(entry, now)[0])
    state = Text.assemble(said, " ", pieces.cost(entry), " ")
    named = pieces.name(entry, width - number.cell_len - state.cell_len - 2, "bold")
    notes = phrases.clock_notes(session, now)
    if session.cycle.floor_is_set:
        notes.append(f"floor set to {figures.tokens(session.cycle.floor_tokens)}")
    return [
        spread(Text.assemble(number, " ", named), state, width),
        Text.assemble(" ", figures_line(entry, width - 2, phrases.is_at_risk(session, now))),
        Text.assemble(" ", _clock_line(session, width - 2, now)),
        *(Text(f" {note}", WARNING) for note in notes),
    ]


def _clock_line(session: Session, width: int, now: float) -> Text:
    if session.status == "closed":
        return Text(f"closed after {figures.counted(session.calls, 'call')}", MUTED)
    states, prices = phrases.cache_state(session, now), phrases.next_call(session)
    variants = [" · ".join(filter(None, (state, price))) for state in states for price in prices]
    state, dot, price = phrases.first_fitting(width, variants).partition(" · ")
    style = f"bold {WARNING}" if phrases.is_at_risk(session, now) else _cache_style(session.cache)
    return Text.assemble((state, style), (dot + price, MUTED))


def _cache_style(cache: CacheClock) -> str:
    match cache.state:
        case "warm":
            return ""
        case "cold":
            return "blue"
        case "unknown":
            return MUTED
        case _:
            assert_never(cache.state)


def what_to_do(session: Session, limits: Sequence[Plan], width: int, now: float, hand_off: str = "") -> Lines:
    """Draw the details' first section. It is the only part of the body that changes with the clock."""
    said, run = _want_lines(session, width), session.run
    is_suspect = run and run.breach and RUN_RULES[run.breach.rule].ends_with_the_run  # by its own doing
    if session.is_stopped:
        said.append(Text(runs.stopped(session)[0], f"bold {DANGER}"))
    if session.unguarded:
        said.append(Text(f"It is unguarded. {runs.why_unguarded(session.unguarded)}", f"bold {DANGER}"))
    if session.advice:
        said += _advice_lines(session, session.advice, now, hand_off if session.has_transcript else "")
    elif not said and not is_suspect:
        said.append(Text(_all_clear(session)))
    if session.activity:
        said.append(Text(f"Now: {session.activity}", MUTED))
    if run and is_suspect and not session.is_runaway:
        cost, reason = runs.spent(session, run, now)[2], runs.why(session)[0]
        said.append(Text(f"Check its work: it {cost}, and is not working now. {reason}.", WARNING))
    said += _plan_lines(session, limits, now)
    lines = [*heading("What to do", width), *(line for text in said for line in wrap(text, width))]
    return lines + _last_reply(session, width)


def _advice_lines(session: Session, its_advice: Advice, now: float, hand_off: str) -> Lines:
    why = [advice.reasons(session, its_advice, now)[0], *advice.side_warning(session)[:1]]
    return [
        *(Text(phrases.capitalised(way), "bold") for way in advice.ways(session, its_advice, hand_off)),
        *(Text(f"It {reason}.", pieces.advice_style(session)) for reason in why),
        *(Text(words, MUTED) for words in advice.afterthoughts(session, its_advice)[:1] if words),
    ]


def _plan_lines(session: Session, limits: Sequence[Plan], now: float) -> Lines:
    own = [plan for plan in limits if plan.covers(session)]
    facts = [plans.use(plan, now)[0] for plan in own]
    facts += [*(plans.share(share)[0] for share in session.shares), *plans.points(session.plan)[:1]]
    return [Text(f"Plan: {'; '.join(facts)}.", WARNING if plans.in_trouble(own) else MUTED)] if facts else []


def _last_reply(session: Session, width: int) -> Lines:
    """Draw the reply that ended the turn. A long one keeps its start, for the result, and its end."""
    if not (session.want and session.want.reply) or session.want.kind == "failed":
        return []
    from ctxwatch.monitor.text.markdown import formatted  # slow to load, and not for the first frame

    lines = formatted(session.want.reply, width)
    if len(lines) > 2 * _REPLY_LINES:
        lines = [*lines[:_REPLY_LINES], Text("…", MUTED), *lines[-_REPLY_LINES:]]
    return [*heading("How its turn ended", width), *lines]


def _want_lines(session: Session, width: int) -> Lines:
    want, words = session.want, wants.words(session)
    if want and want.kind == "blocked":
        return [Text(f"It needs you: {session.waiting_for}.", f"bold {BLOCKED}"), Text(words, "bold")]
    if want and want.kind in ("asks", "failed"):
        return [
            Text(f"Answer it: {words}" if want.kind == "asks" else f"Its last call failed: {words}", "bold")
        ]
    if session.status != "closed" or not session.resume:
        return []
    price = "".join(f" ({price})" for price in wants.price_of_coming_back(session)[:1])
    command = wants.whole_resume_lines(session.resume, width)
    return [Text(f"It is closed. To resume it{price}:"), *(Text(line, "bold") for line in command)]


def details_body(session: Session, width: int, plot_height: int, pain: float) -> Lines:
    """Draw the plots and the sections that follow "What to do", in one column or two."""
    columns = 2 if width >= _TWO_COLUMNS_FROM else 1
    each = (width - _GAP * (columns - 1)) // columns
    size, limit_name = (each, plot_height), "compacts at" if session.limit_tokens else "window"
    valley = [Text(), *plots.valley_plot(session.cycle, pain, size)]
    cost = [Text(), *plots.cost_plot(session.curve, size, bool(session.subagents), session.restarts)]
    per_call = [Text(), *plots.per_call_plot(session.curve, size)]
    context = [Text(), *plots.context_plot(session.curve, phrases.limit(session), limit_name, size)]
    moves, restarts, loop, misses, held, heavy, floor, subagents, inputs, source = (
        [*heading(title, each), *body] if (body := section(session, each)) else []
        for title, section in (
            ("Next move (estimates)", explanations.priced_moves),
            ("Did restarting pay?", explanations.restarts),
            ("Loop", explanations.loop_costs),
            ("Cache misses", explanations.cache_misses),
            ("What the context holds", explanations.holdings),
            ("Heavy items this cycle", explanations.heavy_items),
            ("What the floor is made of", explanations.startup),
            ("Subagents", explanations.subagents),
            ("The model's inputs", explanations.model_inputs),
            ("Source", _source),
        )
    )
    if columns == 1:
        first = chain(moves, loop, restarts, valley, cost, misses)
        return list(chain(first, per_call, context, held, heavy, floor, subagents, inputs, source))
    left = chain(moves, loop, valley, context, inputs, floor, source)
    right = chain(restarts, cost, per_call, misses, held, heavy, subagents)
    return beside((([fit(line, each) for line in column], each) for column in (left, right)), _GAP)


def note_page(session: Session, outcome: str, note: str, width: int) -> tuple[Lines, Lines]:
    """Draw the top and the body of the hand-off screen.

    The body gives a fallback command, since no terminal says whether it took the copy.
    """
    title = Text.assemble((" hand-off ", f"bold reverse {ACCENT}"), " ", (session.title, "bold"))
    body = [
        Text(line, f"bold {ACCENT}" if line.startswith("## ") else "") for line in ["", *note.splitlines()]
    ]
    if note:
        body += [Text(), Text(f"If nothing pastes, run: ctxwatch handoff {session.id}", MUTED)]
    top = [fit(title, width + 2), *wrap(Text(outcome, "bold"), width + 1, indent=1)]
    return top, [line for text in body for line in wrap(text, width)]


def _all_clear(session: Session) -> str:
    cycle = session.cycle
    if session.status == "closed":
        return "Nothing: it is closed."
    if cycle.zone in ("climbing", "tail"):
        return f"Nothing yet: {phrases.surcharge(session)} to its cost, so restart at the next break."
    return "Nothing: it is still cheap to carry."


def _source(session: Session, width: int) -> Lines:
    lines = wrap(Text(f"{session.dialect.product}, {figures.model_name(session.model)}", MUTED), width)
    lines += wrap(Text(clean(session.path), MUTED), width)
    if not session.has_transcript:
        lines += wrap(
            "Its transcript is gone. The history has no heavy items, and nothing for a hand-off.", width
        )
    if session.cost_is_lower_bound:
        lines += wrap(
            "It cost a little more than is shown (~): some calls never recorded their whole output.", width
        )
    if session.client_priced_models:
        models = ", ".join(session.client_priced_models)
        lines += wrap(f"The price table lacks {models}, so the client's own totals stand in (~).", width)
    if session.copied_calls:
        inherited = figures.counted(session.copied_calls, "call")
        lines += wrap(f"This is a fork. Its parent paid for {inherited}, and for any misses in them.", width)
    if session.skipped_lines:
        lines += wrap(Text(phrases.why_skipped(session.skipped_lines), WARNING), width)
    if session.unpriced_models:
        hint = f"No price for {', '.join(session.unpriced_models)}. `ctxwatch doctor` shows how to set one."
        lines += wrap(Text(hint, WARNING), width)
    return lines
