"""The rows of the expandable tree on the `why` screen, and the note that explains each row."""

from collections.abc import Sequence

from msgspec import Struct
from rich.text import Text

from ctxwatch.figures import about, counted, local_time, percent, tokens, usd
from ctxwatch.render.lines import ACCENT, FRAME, MUTED, bar, fit
from ctxwatch.safe_text import shorten_path
from ctxwatch.why.logic.why import Node, NodePath, TurnRow, Why
from ctxwatch.why.text.common import PARTS, TURNS, turn_words

_SMALL_SHARE = 0.02  # of the parts that are listed together
_MOST_PARTS, _MORE_TURNS = 12, 20
_TIMES_FROM = 70  # columns
_MEANINGS = {
    "tools": "Tool calls and their results, written once and read again by every later call.",
    "startup": "The context that a session starts with, which every call carries.",
    "thinking": "The model's reasoning, written once and then carried.",
    "injected": "What the client added: attachments, hook output, skills and notifications.",
    "replies": "The text that the model wrote to you.",
    "prompts": "What you typed or pasted.",
    "summaries": "What was left of the conversation after a compaction.",
    "subagents": "All that subagents spent, by their kind.",
    "compactions": "The calls that wrote the summaries.",
    "unrecorded": "Tokens that the transcript does not account for.",
}


class Row(Struct, frozen=True):
    """A row of the tree. Its child rows are made from `turns` or `parts` only when it is opened."""

    name: Text
    cost_usd: float | None
    note: str
    turn: TurnRow | None = None
    path: NodePath = ()  # of its node, or of the first that it folds
    is_estimate: bool = False
    is_fold: bool = False  # it stands for several small rows
    turns: Sequence[TurnRow] = ()
    parts: Sequence[Node] = ()

    @property
    def has_rows(self) -> bool:
        return bool(self.turns or self.parts)


def sections(why: Why) -> list[Row]:
    turns = "What came in, and the calls that followed, with their subagents."
    parts = "The same dollars by content. The sum is exact, and the shares are estimates."
    return [
        Row(Text(TURNS, "bold"), why.whole.cost_usd, turns, turns=why.turns),
        Row(Text(PARTS, "bold"), why.whole.cost_usd, parts, parts=why.parts),
    ]


def rows_in(row: Row, why: Why, first_turns: int) -> list[Row]:
    """List a row's children, largest first, with the small ones folded into one last row."""
    if row.turns:
        shown = _shown(len(row.turns), _MORE_TURNS if row.is_fold else first_turns)
        rows, turns = [_turn(turn, why) for turn in row.turns[:shown]], row.turns[shown:]
        if turns:
            name, cost = Text(f"{len(turns):,} more", MUTED), sum(turn.cost_usd or 0 for turn in turns)
            rows.append(Row(name, cost, "The cheaper turns.", is_fold=True, turns=turns))
        return rows
    least = _SMALL_SHARE * sum(node.cost_usd for node in row.parts)
    shown = _shown(
        len(row.parts), min(_MOST_PARTS, sum(node.cost_usd >= least for node in row.parts)) or _MOST_PARTS
    )
    above, first = (row.path[:-1], row.path[-1]) if row.is_fold else (row.path, 0)
    rows = [_part(why, (*above, index)) for index in range(first, first + shown)]
    if parts := row.parts[shown:]:
        name, cost = Text(f"{len(parts):,} smaller", MUTED), sum(node.cost_usd for node in parts)
        names, path = ", ".join(node.name for node in parts[:_MOST_PARTS]), (*above, first + shown)
        rows.append(Row(name, cost, names, path=path, is_estimate=True, is_fold=True, parts=parts))
    return rows


def row_line(row: Row, whole_usd: float, width: int, screen_width: int) -> Text:
    """Draw a row in the `width` that its depth leaves. Its figures line up with every other row's."""
    share, span = (row.cost_usd or 0) / whole_usd, max(0, min(20, (screen_width - 32) // 3))
    cost = (about if row.is_estimate else usd)(row.cost_usd).rjust(len(about(whole_usd)) + 1)
    is_section = not (row.turn or row.path or row.is_fold)
    drawn = bar(0 if is_section else share, span, FRAME if row.is_fold else ACCENT)
    figures = Text.assemble(cost, (f"{'' if row.cost_usd is None else percent(share):>5} ", MUTED), drawn)
    room = max(1, width - figures.cell_len)
    name = Text(shorten_path(row.name.plain, room)) if row.path and not row.is_fold else row.name
    if row.turn and (screen_width >= _TIMES_FROM or not row.turn.label):  # or they would all look alike
        pattern = "%b %d %H:%M " if screen_width >= _TIMES_FROM else "%H:%M "
        name = Text.assemble((local_time(row.turn.at, pattern), MUTED), name)
    return Text.assemble(fit(name, room), figures)


def _shown(count: int, wanted: int) -> int:
    return count if count <= wanted + 1 else wanted  # a fold of one would save no row


def _turn(turn: TurnRow, why: Why) -> Row:
    session = "" if why.title else f" in {turn.session[:8]}"
    carried = f", {about(turn.carried_usd)} for earlier turns" if turn.carried_usd else ""
    calls = f"{counted(turn.calls, 'call')} from {tokens(turn.context_tokens)} tokens"
    note = f"{local_time(turn.at)}{session}: {calls}"
    return Row(turn_words(turn), turn.cost_usd, f"{note}{carried}. {turn.label}".rstrip(), turn)


def _part(why: Why, path: NodePath) -> Row:
    names, parts = [], why.parts
    for index in path:
        names.append((node := parts[index]).name)
        parts = node.parts
    note = _MEANINGS.get(node.name, node.name) if len(path) == 1 else " › ".join(names)
    return Row(Text(node.name), node.cost_usd, note, path=path, is_estimate=True, parts=parts)
