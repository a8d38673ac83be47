"""Draws spending by group as a table, for `report --by` and the history browser."""

from collections.abc import Callable, Mapping, Sequence
from math import ceil
from operator import attrgetter
from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from rich.cells import cell_len
from rich.text import Text

from ctxwatch.figures import at_least, counted, percent, usd
from ctxwatch.past.grouping import BY_TIME, Group, Grouping, SessionGroup
from ctxwatch.past.pull_requests import NO_PULL_REQUEST
from ctxwatch.past.sessions import UNKNOWN, Past
from ctxwatch.render.lines import ACCENT, FRAME, MISS, MUTED, WARNING, Lines, fit, wrap
from ctxwatch.render.phrases import API_PRICES, cost_notes, left_out, unpriced

_GAP = 2
_NAME_WIDTH = 20  # columns give way until names have this much
_BAR_WIDTHS = (6, 40)
_TAG_WIDTH = 18
_MEASURED_ROWS = 1_000  # enough to choose widths by, and quick between two keystrokes
_SMALLEST_USD = 0.005
_MEANINGS = {
    "avoidable": "Avoidable is the most that well-timed restarts would have saved.",
    "misses": "Misses are caches paid for twice.",
}


class Column(Struct, frozen=True):
    """One column of a `GroupTable`: how it is drawn and sorted."""

    title: str
    width: int
    rank: int  # the highest is dropped first
    cell: Callable[[Any], str | Text]
    order: Callable[[Any], Any] | None = None
    is_number: bool = True


class GroupTable:
    """A table with a row for each group, in the columns that fit a width. A row is drawn when asked for.

    `ids` has each session's id, as short as it can be typed.
    """

    _name_room = _NAME_WIDTH

    def __init__(
        self, by: Grouping, groups: Sequence[Group], whole: Group, width: int, ids: Mapping[str, str]
    ) -> None:
        self.groups, self._whole = groups, whole
        self._largest = max([group.cost_usd or 0 for group in groups], default=0)
        columns = self._wanted_columns(by, ids)
        name = columns[0]
        room = min(name.width, self._name_room) - name.width
        while len(columns) > 2 and _width_of(columns) + room > width:
            columns.remove(max(columns, key=lambda column: column.rank))
        spare = width - _width_of(columns)
        columns[0] = replace(name, width=max(1, name.width + min(0, spare)))
        if spare - _GAP >= _BAR_WIDTHS[0] and self._largest:
            cost = next(at for at, column in enumerate(columns) if column.title == "cost")
            columns.insert(cost, self._bar(min(spare - _GAP, _BAR_WIDTHS[1])))
        self.columns = columns

    def header(self, sorted_by: str | None = None, is_descending: bool = True) -> Text:
        arrow = "↓" if is_descending else "↑"
        return self._line(
            [
                Text(arrow + column.title if column.is_number else column.title + arrow, ACCENT)
                if column.title == sorted_by
                else Text(column.title, MUTED)
                for column in self.columns
            ]
        )

    def row(self, group: Group) -> Text:
        return self._line([column.cell(group) for column in self.columns])

    def rows(self) -> Lines:
        return list(map(self.row, self.groups))

    def notes(self) -> list[str]:
        return [_MEANINGS[column.title] for column in self.columns if column.title in _MEANINGS]

    def total(self) -> Text:
        cells = [column.cell(self._whole) if column.is_number else "" for column in self.columns[1:]]
        return self._line([self._whole.name, *cells])

    def column_at(self, x: int) -> Column:
        for column in self.columns:
            x -= column.width + _GAP
            if x < 0:
                break
        return column

    def _wanted_columns(self, by: Grouping, ids: Mapping[str, str]) -> list[Column]:
        return columns_of(by, self.groups, self._whole, ids)

    def _line(self, cells: Sequence[str | Text]) -> Text:
        pieces: list[str | Text] = []
        for column, cell in zip(self.columns, cells, strict=True):
            spare = column.width - cell_len(str(cell))
            if spare < 0:
                pieces.append(fit(cell, column.width))
            else:
                pieces += (" " * spare, cell) if column.is_number else (cell, " " * spare)
            pieces.append(" " * _GAP)
        return Text.assemble(*pieces[:-1])

    def _bar(self, width: int) -> Column:
        def drawn(group: Group) -> Text:
            whole, half = divmod(ceil((group.cost_usd or 0) / self._largest * width * 2), 2)
            return Text("━" * whole + "╸" * half, ACCENT)

        return Column("", width, 0, drawn, is_number=False)


def groups_page(table: GroupTable, whole: Group, past: Past, scope: Sequence[str], width: int) -> Lines:
    """Draw the page of `report --by`. `scope` has the period and the filters, in words."""
    facts = "".join(f" · {fact}" for fact in (counted(whole.sessions, "session"), *scope))
    title = Text.assemble((" ctxwatch ", f"bold reverse {ACCENT}"), " ", (cost_of(whole), "bold"), facts)
    total = table.total()
    total.stylize("bold")
    notes = [Text(unpriced(whole.unpriced_calls), WARNING)] if whole.unpriced_calls else []
    notes += [Text(note, WARNING) for note in left_out(past.new_skipped_lines, past.forgotten_in_use)]
    is_lower_bound = any(session.spend.unfinished_calls for session in past.sessions)
    notes += [Text(note, MUTED) for note in cost_notes(is_lower_bound, past.client_priced_models)]
    notes += [Text(note, MUTED) for note in table.notes()]
    return [
        *wrap(title, width),
        Text(),
        table.header(),
        *table.rows(),
        Text("─" * total.cell_len, FRAME),
        total,
        Text(),
        *(line for note in (*notes, Text(API_PRICES, MUTED)) for line in wrap(note, width)),
    ]


def cost_of(group: Group) -> str:
    return "unpriced" if group.cost_usd is None else at_least(group.cost_usd, group.unpriced_calls)


def title_of(by: Grouping) -> str:
    return {"week": "week of", "pr": "pull request"}.get(by, by)


def columns_of(by: Grouping, groups: Sequence[Group], whole: Group, ids: Mapping[str, str]) -> list[Column]:
    """List every column that the groups could have, given room. The first has their names."""
    width = _widest([title_of(by), *(group.name for group in groups[:_MEASURED_ROWS])])
    sessions = [group for group in groups if isinstance(group, SessionGroup)]
    return [
        Column(title_of(by), width, 0, name_cell, _by_name, False),
        *(_session_columns(sessions, ids) if sessions else ()),
        *_figures(whole, by),
    ]


def _figures(whole: Group, by: Grouping) -> list[Column]:
    def dollars(title: str, rank: int, field: str, sign: str, style: str) -> Column:
        def cell(group: Group) -> Text:
            amount = getattr(group, field)
            if amount is not None and amount < _SMALLEST_USD:
                return Text("-", MUTED)
            return Text(usd(amount) if amount is None else sign + usd(amount), style)

        width = max(len(title) + 1, len(sign) + max(len("$999.99"), len(usd(getattr(whole, field)))))
        return Column(title, width, rank, cell, lambda group: getattr(group, field) or 0)

    def count(title: str, rank: int) -> Column:
        width = max(len(title) + 1, len(f"{getattr(whole, title):,}"))
        return Column(
            title,
            width,
            rank,
            lambda group: f"{getattr(group, title):,}",
            lambda group: getattr(group, title),
        )

    def share(group: Group) -> str:
        if group.cost_usd is None or not whole.cost_usd:
            return ""
        text = percent(group.cost_usd / whole.cost_usd)
        return "<1%" if text == "0%" and group.cost_usd else text

    cost_width = max(len(cost_of(whole)), len("unpriced" if whole.unpriced_calls else "$999.99"))
    columns = [
        Column("cost", cost_width, 0, cost_of, lambda group: group.cost_usd or 0),
        Column("share", 5, 8 if by == "session" else 5 if by in BY_TIME else 2, share),
        dollars("avoidable", 3, "excess_usd", "≤", WARNING),
        dollars("misses", 6, "miss_usd", "", MISS),
        *([] if by == "session" else [count("sessions", 4)]),
        count("calls", 9),
    ]
    if whole.subagent_cost_usd:
        columns.append(dollars("subagents", 11, "subagent_cost_usd", "", ""))
    return columns


def _session_columns(sessions: Sequence[SessionGroup], ids: Mapping[str, str]) -> list[Column]:
    def tag(title: str, rank: int) -> Column:
        width = min(
            _TAG_WIDTH, _widest([title, *{getattr(session, title) for session in sessions[:_MEASURED_ROWS]}])
        )
        return Column(
            title,
            width,
            rank,
            _of_session(attrgetter(title)),
            lambda group: getattr(group, title).lower(),
            False,
        )

    def tells_apart(title: str) -> bool:
        return len(sessions) == 1 or any(
            getattr(session, title) != getattr(sessions[0], title) for session in sessions
        )

    id_width = max([len(ids[session.id]) for session in sessions])
    return [
        Column("id", max(2, id_width), 1, _of_session(lambda session: ids[session.id]), None, False),
        *(tag(title, rank) for title, rank in (("project", 2), ("branch", 7)) if tells_apart(title)),
        Column("last day", 10, 4, _of_session(attrgetter("last_day")), attrgetter("last_day"), False),
    ]


def _of_session(value: Callable[[SessionGroup], object]) -> Callable[[Group], Text]:
    """Make a cell that only a session's row fills. A table with two groupings has other rows too."""
    return lambda group: Text(str(value(group)) if isinstance(group, SessionGroup) else "", MUTED)


def name_cell(group: Group) -> Text:
    return Text(group.name, MUTED if group.name in (UNKNOWN, NO_PULL_REQUEST) else "")


def _by_name(group: Group) -> str:
    return group.name.lower()


def _widest(names: Sequence[str]) -> int:
    """Return a column's width. The first name is its title, which needs room for the sorting arrow."""
    return max(len(names[0]) + 1, *map(cell_len, names))


def _width_of(columns: Sequence[Column]) -> int:
    return sum(column.width + _GAP for column in columns) - _GAP
