"""Lays out the page that `ctxwatch why` prints, cut to fit one screen."""

from collections.abc import Iterator, Mapping, Sequence
from heapq import heappop, heappush

from rich.text import Text

from ctxwatch.figures import about, counted, local_time, percent, usd
from ctxwatch.render.lines import ACCENT, FRAME, MUTED, Cells, Lines, bar, heading, table, titles, wrap
from ctxwatch.safe_text import shorten_path
from ctxwatch.why.logic.why import Node, NodePath, Why
from ctxwatch.why.text.common import CATCH_ALL_NAMES, ESTIMATES, PARTS, TURNS, caveats, title_line, turn_words
from ctxwatch.why.text.findings import finding_lines, findings_that_fit

_FEWEST_TURNS, _MOST_TURNS, _FEWEST_NODES = 2, 6, 3
_LEAST_SHARE = 0.01
_ROOMY_FROM = 30  # lines; a shorter page has no blank ones
_WIDE_FROM = 64


def why_page(why: Why, covered: Sequence[str], ids: Mapping[str, str], width: int, height: int) -> Lines:
    """Draw the page. The findings come first, and the turns and the tree share the lines left."""
    gap = [Text()] if height >= _ROOMY_FROM else []
    notes = [*gap, *wrap(Text(" ".join(caveats(why)), MUTED), width)]
    spare = height - 4 - 3 * len(gap) - _FEWEST_TURNS - _FEWEST_NODES  # the title, the headings and the gaps
    if len(notes) + len(finding_lines(why, width)) > spare:
        notes = [*gap, Text(ESTIMATES, MUTED)]
    top = [
        title_line(why, covered, width),
        *gap,
        *findings_that_fit(why, width, spare - len(notes), "--json"),
    ]
    room = height - len(top) - len(notes) - 2 * len(gap) - 3
    turns = min(len(why.turns), max(_FEWEST_TURNS, min(_MOST_TURNS, room // 3)))
    turns_title = f"{TURNS}, of {len(why.turns):,}" if len(why.turns) > turns else TURNS
    return [
        *top,
        *gap,
        heading(turns_title, width)[-1],
        *_turns(why, turns, ids, width),
        *gap,
        heading(PARTS, width)[-1],
        *_tree(why, max(_FEWEST_NODES, room - turns), width),
        *notes,
    ]


def _turns(why: Why, count: int, ids: Mapping[str, str], width: int) -> Lines:
    where = "began" if why.title else "session"
    rows = [titles("cost", "", where, "calls", "earlier turns")]
    for turn in why.turns[:count]:
        place = (
            Text(local_time(turn.at), MUTED)
            if why.title
            else Text(ids.get(turn.session, turn.session), ACCENT)
        )
        rows.append([usd(turn.cost_usd), turn_words(turn), place, f"{turn.calls:,}", about(turn.carried_usd)])
    if width < _WIDE_FROM:
        return table([[*row[:2], row[-1]] for row in rows], width, "><>", flexible=1)
    return table(rows, width, "><<>>", flexible=1)


def _tree(why: Why, count: int, width: int) -> Lines:
    whole = why.whole.cost_usd or 1
    shown = _largest(why.parts, count, _LEAST_SHARE * whole)
    if any((index,) not in shown for index in range(len(why.parts))):
        shown = _largest(why.parts, count - 1, _LEAST_SHARE * whole)
    span = max(0, min(20, width - 44))

    def row(guide: str, name: Text, cost: float) -> Cells:
        bars = [bar(cost / why.parts[0].cost_usd, span, FRAME if guide else ACCENT)] if span else []
        share = Text(percent(cost / whole), MUTED)
        return [about(cost), share, *bars, Text.assemble((guide, FRAME), name)]

    room = width - span - len(about(whole)) - 10
    rows = [
        row(guide, Text(shorten_path(node.name, room - len(guide)), "" if guide else "bold"), node.cost_usd)
        for guide, node in _walk(why.parts, shown)
    ]
    if rest := [node for index, node in enumerate(why.parts) if (index,) not in shown]:
        names = ", ".join(node.name for node in rest)
        name = names if len(names) <= room else counted(len(rest), "smaller part")
        rows.append(row("", Text(name, MUTED), sum(node.cost_usd for node in rest)))
    align = ">><<" if span else ">><"
    return table(rows, width, align, flexible=len(align) - 1) if rows else []


def _largest(parts: Sequence[Node], count: int, least_usd: float) -> set[NodePath]:
    """Pick the costliest nodes at any depth, each after its parent."""
    waiting: list[tuple[float, NodePath, Node]] = [
        (-node.cost_usd, (index,), node) for index, node in enumerate(parts)
    ]
    picked: set[NodePath] = set()
    while waiting and len(picked) < count and -waiting[0][0] >= least_usd:
        _, path, node = heappop(waiting)
        picked.add(path)
        for index, part in enumerate(node.parts[:count]):
            if part.name not in CATCH_ALL_NAMES:
                heappush(waiting, (-part.cost_usd, (*path, index), part))
    return picked


def _walk(
    parts: Sequence[Node], shown: set[NodePath], above: NodePath = (), indent: str = ""
) -> Iterator[tuple[str, Node]]:
    """Yield the shown nodes in order, each with the lines that tie it to its parent."""
    own = [(path, node) for index, node in enumerate(parts) if (path := (*above, index)) in shown]
    for path, node in own:
        if not above:
            branch, trunk = "", ""
        elif node is own[-1][1]:
            branch, trunk = "└ ", "  "
        else:
            branch, trunk = "├ ", "│ "
        yield indent + branch, node
        yield from _walk(node.parts, shown, path, indent + trunk)
