"""Draws spending by two groupings, as for `report --by project,branch`."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace
from rich.cells import cell_len
from rich.text import Text

from ctxwatch.figures import usd
from ctxwatch.past.grouping import Breakdown, Group, Grouping
from ctxwatch.render.groups import Column, GroupTable, columns_of, cost_of, name_cell, title_of
from ctxwatch.render.lines import MUTED, Lines

_INDENT = "  "
_NAME_WIDTH = 48  # a branch's whole name matters more than another column
_ROUNDING = "Each figure is rounded by itself, so rows may not add up to the cent. --csv has six decimals."


class PairTable(GroupTable):
    """A table in which each group of the first grouping is a subtotal, above its rows by the second."""

    def __init__(
        self,
        pair: tuple[Grouping, Grouping],
        breakdowns: Sequence[Breakdown],
        whole: Group,
        width: int,
        ids: Mapping[str, str],
    ) -> None:
        self._pair, self._breakdowns = pair, breakdowns
        self._name_room = min(_NAME_WIDTH, width // 2)
        super().__init__(pair[0], [breakdown.subtotal for breakdown in breakdowns], whole, width, ids)

    def rows(self) -> Lines:
        lines = []
        for breakdown in self._breakdowns:
            subtotal = self.row(breakdown.subtotal)
            subtotal.stylize("bold")
            lines += [Text(), subtotal, *map(self._inner_row, breakdown.groups)]
        return lines[1:]

    def notes(self) -> list[str]:
        sums = [(self._whole, self.groups), *((each.subtotal, each.groups) for each in self._breakdowns)]
        adds_up = all(_cents(whole) == sum(map(_cents, groups)) for whole, groups in sums)
        return super().notes() + ([] if adds_up else [_ROUNDING])

    def _wanted_columns(self, by: Grouping, ids: Mapping[str, str]) -> list[Column]:
        inner = [group for breakdown in self._breakdowns for group in breakdown.groups]
        title = " / ".join(map(title_of, self._pair))
        names = [title, *(group.name for group in self.groups), *(_INDENT + group.name for group in inner)]
        name, *others = columns_of(
            "session" if "session" in self._pair else by, [*self.groups, *inner], self._whole, ids
        )
        columns = [replace(name, title=title, width=max(map(cell_len, names)))]
        for column in others:
            if column.title == "cost":
                width = max(column.width, len(_to_the_cent(self._whole)))
                columns.append(replace(column, width=width, cell=_to_the_cent))
            elif column.title not in self._pair:
                columns.append(column)
        return columns

    def _inner_row(self, group: Group) -> Text:
        cells = [
            column.cell(group) if column.title else Text(str(column.cell(group)), MUTED)  # the bar
            for column in self.columns[1:]
        ]
        return self._line([Text.assemble(_INDENT, name_cell(group)), *cells])


def _to_the_cent(group: Group) -> str:
    """Format a cost with its cents, which other tables drop from $1,000 up."""
    text, amount = cost_of(group), group.cost_usd
    return text.replace(usd(amount), f"${amount:,.2f}") if amount and amount >= 1 else text


def _cents(group: Group) -> int:
    return round(round(group.cost_usd or 0, 2) * 100)
