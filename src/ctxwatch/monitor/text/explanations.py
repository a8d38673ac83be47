"""Draws the text sections of the details screen, with one public function for each.

They are: the cost model's inputs, the priced next moves, what each restart saved, what the floor is made of,
a loop's costs, the cache misses, what the context holds, the heavy items, and the subagents.
"""

from rich.text import Text

from ctxwatch import figures
from ctxwatch.economics.theory import WARM_UP_CALLS
from ctxwatch.figures import about, counted, tokens, usd
from ctxwatch.render import phrases
from ctxwatch.render.lines import (
    ACCENT,
    FRAME,
    MISS,
    MUTED,
    WARNING,
    Cells,
    Lines,
    bar,
    glossary,
    table,
    titles,
    wrap,
)
from ctxwatch.snapshot import Holding, Miss, Move, Session

_MISSES_SHOWN, _RESTARTS_SHOWN = 200, 20
_LEAST_HOLDING_SHARE = 0.02


def model_inputs(session: Session, width: int) -> Lines:
    cycle = session.cycle
    if cycle.floor_tokens is None:
        why = "Just compacted: the new cycle starts" if session.just_compacted else "The first cycle starts"
        return wrap(Text(f"{why} with the next call.", MUTED), width)

    def row(name: str, value: str, meaning: str) -> tuple[str, Text]:
        return name, Text.assemble((value, "bold"), (f" {meaning}", MUTED))

    floor = (
        "as you set it" if cycle.floor_is_set else "so far" if cycle.calls < WARM_UP_CALLS else "as measured"
    )
    effective = f"; effective R {figures.ratio(cycle.ratio_effective)}" if cycle.ratio_effective else ""
    assumed = " (assumed)" if cycle.assumed_prices else ""
    growth = "tokens a call, until the warm-up ends" if cycle.growth_tokens is None else "tokens a call"
    rows = [
        row("floor", tokens(cycle.floor_tokens), f"for a restart to rebuild, {floor}"),
        row("growth", tokens(cycle.growth_tokens), growth),
        row("R", figures.ratio(cycle.ratio), f"cache reads cost as much as one write{assumed}{effective}"),
        row("cycle", counted(cycle.calls, "call"), f"in cycle {session.cycles}, of {session.calls:,} in all"),
    ]
    if cycle.best_restart_call:
        rows.append(
            row("best", f"call ~{cycle.best_restart_call:.0f}", "is the cheapest at which to restart")
        )
    excess = f"at most, of {usd(cycle.rent_usd)} rent; {usd(session.total_excess_usd)} over all cycles"
    rows.append(row("excess", usd(cycle.excess_usd), excess))
    if cycle.calls_to_tail:
        rows.append(row("tail", f"~{counted(cycle.calls_to_tail, 'call')}", "away, at this growth"))
    if cycle.calls_to_window is not None:
        end = "until the client compacts it" if session.limit_tokens else "until the window is full"
        rows.append(row("limit", f"~{counted(cycle.calls_to_window, 'call')}", end))
    rows.append(row("wall", tokens(cycle.wall_tokens), "of context would make each call cost a rebuild"))
    return glossary(rows, width)


def priced_moves(session: Session, width: int) -> Lines:
    moves = [move for move in session.moves if _move_name(session, move)]
    if not moves:
        return []
    rows = [titles("", "now", "saves/call", "pays back")]
    rows += [
        [_move_name(session, move), about(move.cost_usd), _saving(move), _payback(move.payback_calls)]
        for move in moves
    ]
    notes = [note for move in moves if (note := _move_note(session, move))]
    return table(rows, width, "<>>>") + [line for note in notes for line in wrap(Text(note, MUTED), width)]


def restarts(session: Session, width: int) -> Lines:
    """List what each restart cost and saved, newest first."""
    lines: Lines = []
    for restart in session.restarts[: -_RESTARTS_SHOWN - 1 : -1]:
        result = phrases.outcome(restart, restart is session.restarts[-1] and session.status != "closed")
        top = f"{figures.local_time(restart.at)} {phrases.restarted(restart.kind)}: "
        lines += wrap(
            Text.assemble(top, (result, "bold green" if (restart.net_usd or 0) > 0 else "bold")), width
        )
        facts = (
            f"{tokens(restart.before_tokens)} to {tokens(restart.after_tokens)} for {about(restart.cost_usd)}"
        )
        paid = restart.paid_back_after_calls
        lines += wrap(
            Text(facts + (f", paid back after {counted(paid, 'call')}" if paid else ""), MUTED), width, 2
        )
    if (earlier := len(session.restarts) - _RESTARTS_SHOWN) > 0:
        lines.append(Text(f"{earlier:,} earlier ones are in --once --json", MUTED))
    return lines


def startup(session: Session, width: int) -> Lines:
    """List what the first call's context was made of, which every later call carries too."""
    if not session.startup:
        return []
    parts = sorted(session.startup, key=lambda part: -part.tokens)
    rows = [titles("", "tokens", "cost")]
    rows += [[part.label or part.part, f"~{tokens(part.tokens)}", about(part.usd)] for part in parts]
    notes = ["Every call carries these."]
    notes += [
        f"Not called here, of the {part.part}: {', '.join(part.never_called)}."
        for part in parts
        if part.never_called
    ]
    return table(rows, width, "<>>") + [line for note in notes for line in wrap(Text(note, MUTED), width)]


def loop_costs(session: Session, width: int) -> Lines:
    loop = session.loop
    if loop is None:
        return []
    pace = f"Fires every {figures.span(loop.interval_seconds + 1)}. " if loop.interval_seconds else ""
    rows: list[Cells] = [
        titles("", "a firing", "a day"),
        ["in this session", about(loop.firing_usd), about(loop.usd_per_day)],
        ["in a fresh one", about(loop.fresh_firing_usd), about(loop.fresh_usd_per_day)],
    ]
    summary = pace + phrases.cold_firings(loop)
    return [*wrap(summary, width), *table(rows, width, "<>>")]


def cache_misses(session: Session, width: int) -> Lines:
    if not session.misses:
        return [Text("None.", MUTED)]
    overlap = "Misses are part of the rent, so do not add them to the excess."
    return _misses(session.misses, session, width) + wrap(Text(overlap, MUTED), width)


def holdings(session: Session, width: int) -> Lines:
    """List what the context is made of, and what each part adds to the price of a call."""
    if not session.holdings:
        return []
    least, span = _LEAST_HOLDING_SHARE * session.context_tokens, max(0, min(12, width - 36))

    def row(name: Text, part: Holding, style: str) -> Cells:
        drawn = bar(part.tokens / session.holdings[0].tokens, span, style)
        return [name, drawn, f"~{tokens(part.tokens)}", about(part.usd_per_call)]

    rows = [titles("", "", "tokens", "a call")]
    for top in session.holdings:
        rows.append(row(Text(top.name), top, ACCENT))
        rows += [
            row(Text(f"  {part.name}", MUTED), part, FRAME) for part in top.parts[:4] if part.tokens >= least
        ]
    note = "Every call pays this to read them again, and more once the cache is cold."
    return table(rows, width, "<<>>") + wrap(Text(note, MUTED), width)


def heavy_items(session: Session, width: int) -> Lines:
    if not session.heavy:
        return []
    rows = [titles("", "tokens", "rent")]
    counts = [f"{item.times}× " if item.times > 1 else "" for item in session.heavy]
    indent = max(map(len, counts))
    for item, times in zip(session.heavy, counts, strict=True):
        name = {"command": f"$ {item.label}", "prompt": f"“{item.label}”"}.get(item.kind, item.label)
        flagged = item.near_limit or (item.kind == "file" and item.times > 1)
        label = Text.assemble(("! " if flagged else "  ", WARNING), (times.rjust(indent), MUTED), name)
        rows.append([label, f"~{tokens(item.tokens)}", about(item.rent_usd)])
    notes = [
        f"! {item.label} was read {item.times} times; every copy pays rent."
        for item in session.heavy
        if item.kind == "file" and item.times > 1
    ][:2]
    if any(item.near_limit for item in session.heavy):
        setting = session.dialect.output_limit
        notes.append(
            "! Command output of 20,000 to 30,000 characters is just under the limit, so it stays in the "
            "context whole. "
            + (f"Lower {setting}, or filter the output." if setting else "Filter the output.")
        )
    return table(rows, width, "<>>") + [line for note in notes for line in wrap(Text(note, WARNING), width)]


def subagents(session: Session, width: int) -> Lines:
    if not session.subagents and not session.compaction_cost_usd:
        return []
    rows = [titles("", "calls", "cost")]
    rows.append(["main thread", f"{session.calls:,}", usd(session.main_cost_usd)])
    rows += [
        [subagent.label, f"{subagent.calls:,}", usd(subagent.cost_usd)] for subagent in session.subagents
    ]
    rows += [["compactions", "", usd(session.compaction_cost_usd)]] if session.compaction_cost_usd else []
    listed = table(rows, width, "<>>")
    for number, subagent in reversed(list(enumerate(session.subagents, start=3))):
        if subagent.misses:
            listed[number:number] = [
                Text.assemble("  ", line) for line in _misses(subagent.misses, session, width - 2)
            ]
    return listed


def _misses(misses: tuple[Miss, ...], session: Session, width: int) -> Lines:
    """List the misses, newest first, and then how to avoid each kind."""
    shown = misses[: -_MISSES_SHOWN - 1 : -1]
    pattern = "%b %d %H:%M" if width >= 50 else "%H:%M"
    rows: list[Cells] = [
        [
            Text(figures.local_time(miss.at, pattern), MUTED),
            tokens(miss.tokens),
            Text(usd(miss.usd), MISS),
            phrases.miss_cause(miss),
        ]
        for miss in shown
    ]
    lines = table(rows, width, "<>><", flexible=3)
    if len(misses) > len(shown):
        lines.append(Text(f"{len(misses) - len(shown):,} earlier ones are in --once --json", MUTED))
    remedies = {phrases.miss_remedy(miss, session): miss.cause for miss in shown}
    return lines + glossary([(cause, Text(remedy, MUTED)) for remedy, cause in remedies.items()], width)


def _move_name(session: Session, move: Move) -> str:
    if move.name == "continue":
        return "continue"
    command = phrases.command(session.dialect, move.name)
    return f"{command} {figures.model_name(move.model)}" if command and move.model else command


def _saving(move: Move) -> str:
    if move.name == "continue":
        return ""
    saving = move.saves_per_call_usd
    if saving is not None and saving <= 0:
        return f"adds {about(-saving)}" if saving else "nothing"
    return about(saving)


def _payback(calls: float | None) -> str:
    return "" if calls is None else phrases.payback(calls).removeprefix("in ")


def _move_note(session: Session, move: Move) -> str | None:
    name = _move_name(session, move)
    if move.payback_mid_task_calls:
        payback = phrases.payback(move.payback_mid_task_calls)
        return f"Mid-task, with files to read again, {name} pays back {payback}."
    if move.saves_before_break_usd:
        saving = about(move.saves_before_break_usd)
        return f"If you are coming back, {name} before a break saves {saving} over {name} after it."
    if move.cut_tokens:
        return f"{name} is priced for cutting the {tokens(move.cut_tokens)} tokens since your last prompt."
    return None
