"""Works out the history browser's rows and totals, for a period, a grouping, a filter and an opened row."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date

from msgspec import Struct

from ctxwatch.past.grouping import KEY_OF, Group, Grouping, Part, group_of, split, total
from ctxwatch.past.lookup import folded
from ctxwatch.past.pull_requests import NO_PULL_REQUEST

_SHORTEST_ID = 4  # a shorter word would match ids by chance


class View(Struct, frozen=True):
    """What the browser is showing: a grouping, a filter, and the row that was opened to get here."""

    by: Grouping
    typed: str = ""  # the filter
    parent: "View | None" = None
    opened: str = ""  # the row of `parent` that this is inside

    @property
    def trail(self) -> list[str]:
        """The rows opened on the way to this view, with any filter that left out part of a row."""
        if self.parent is None:
            return []
        words = [word for word in folded(self.parent.typed).split() if word not in folded(self.opened)]
        return [*self.parent.trail, *([f"/{' '.join(words)}"] if words else []), self.opened]


class Listing(Struct, frozen=True):
    """The rows and totals of a view. `groups` and `parts` have the same keys."""

    groups: dict[str, Group]
    parts: dict[str, list[Part]]
    whole: Group
    daily: dict[date, float]


class PeriodSpending:
    """One period's spending, from which any view is listed.

    The sums that are slow for a year of sessions are made once, before any key is pressed.
    """

    def __init__(self, parts: list[Part]) -> None:
        self.parts = parts
        self._sessions = {
            key: (len(session_parts), group_of(session_parts, "session"))
            for key, session_parts in split(parts, "session").items()
        }
        self._names = {id(part): _names_of(part) for part in parts}
        self._everything = total(parts), daily(parts)

    def listing(self, view: View) -> Listing:
        parts = self._chosen(view)
        rows = split(parts, view.by)
        groups = {key: self._group(key, row_parts, view.by) for key, row_parts in rows.items()}
        whole, days = self._everything if len(parts) == len(self.parts) else (total(parts), daily(parts))
        return Listing(groups, rows, whole, days)

    def _group(self, key: str, parts: list[Part], by: Grouping) -> Group:
        if by == "session" and self._sessions[key][0] == len(parts):
            return self._sessions[key][1]
        return group_of(parts, by)

    def _chosen(self, view: View) -> list[Part]:
        parts = self.parts
        if view.parent:
            key_of = KEY_OF[view.parent.by]
            parts = [part for part in self._chosen(view.parent) if key_of(part) == view.opened]
        for word in folded(view.typed).split():
            parts = self._with_word(parts, word, view.by)
        return parts

    def _with_word(self, parts: list[Part], word: str, by: Grouping) -> list[Part]:
        """Keep the rows with `word` in their names or, if there are none, the calls with it in any name."""
        if by != "session":
            keys = list(map(KEY_OF[by], parts))
            if named := {key for key in set(keys) if word in folded(key)}:
                return [part for part, key in zip(parts, keys, strict=True) if key in named]
        names, could_be_id = self._names, len(word) >= _SHORTEST_ID
        return [
            part
            for part in parts
            if word in names[id(part)] or (could_be_id and part.session.info.id.lower().startswith(word))
        ]


def daily(parts: Iterable[Part]) -> dict[date, float]:
    days = defaultdict[date, float](float)
    for part in parts:
        days[part.slice.day] += part.slice.spend.priced_usd
    return days


def _names_of(part: Part) -> str:
    names = (KEY_OF[by](part) for by in ("project", "branch", "model", "agent", "day"))
    # Only a label, since `local` would match nearly every session on a few letters.
    label = part.session.info.source if part.session.info.is_imported else ""
    pull_request = "" if part.pull_request == NO_PULL_REQUEST else part.pull_request
    return folded(" ".join([part.title, *names, label, pull_request]))
