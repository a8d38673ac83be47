"""The one set of books: every ledger, joined from its sources and the history, and who owns each call."""

import math
import zlib
from collections import defaultdict
from functools import reduce

from msgspec import Struct

from ctxwatch.agents.catalog import Catalog
from ctxwatch.engine.shelf import Shelf
from ctxwatch.ledger.call_log import mark_of, split_marks
from ctxwatch.ledger.card import Card, families
from ctxwatch.ledger.ledger import Heading, Ledger, Rebuild, joined
from ctxwatch.ledger.ownership import copies_in, find_rivals
from ctxwatch.ledger.succession import predecessors
from ctxwatch.store.store import Store

_FEW_CALLS = 8
_TOTALLED_LOOKED_AT, _COMPACTED_LOOKED_AT = 200, 20


class Focus(Struct, frozen=True):
    """Some sessions, with all that their figures depend on, so that they open without the rest."""

    sessions: list[str]
    ledgers: list[str]  # theirs, their rivals', and those that were cleared to start them
    paths: list[str]


class Books:
    """`index` works from cards alone. A ledger's calls are opened only when they are asked for."""

    def __init__(
        self, catalog: Catalog, store: Store, until: float | None = None, focus: Focus | None = None
    ) -> None:
        self.catalog = catalog
        self.store = store
        self.shelf = Shelf(
            catalog, store, math.inf if until is None else until, focus.ledgers if focus else None
        )
        self._focus = focus
        self._ceded: dict[str, tuple[int, bytes]] = {}
        # `index` makes the rest, and counts the changes in `edition`.
        self.edition = 0
        self.headings: dict[str, Heading] = {}
        self.paths: dict[str, list[str]] = {}  # where each ledger can be read now
        self.families: dict[str, list[str]] = {}
        self.predecessors: dict[str, str] = {}
        self._cards: dict[str, list[Card]] = {}
        self._marks: dict[str, bytes] = {}
        self._rivals: dict[str, set[str]] = {}
        self._revisions: dict[str, object] = {}
        self._totalled: list[Heading] | None = None
        self._rebuilds: list[Rebuild] | None = None

    @property
    def is_narrow(self) -> bool:
        """It holds a few chosen sessions, and not all that the machine ran."""
        return not self.catalog.folders

    def scan(self) -> None:
        """List the sources again, and take in the verdicts of other processes."""
        self.shelf.scan()
        self._cede(self.store.history.ceded())

    def index(self) -> None:
        cards, paths = defaultdict(list), defaultdict(list)
        for key, card in self.shelf.remembered.items():
            if card.heading.first_at <= self.shelf.until:
                cards[key].append(card)
        for path in sorted(self.shelf.contents, reverse=True):  # so that the first by path has the last word
            for card in self.shelf.contents[path].cards:
                if path in self.catalog.files or not self.shelf.is_hidden(card.heading):
                    cards[card.heading.key].append(card)
                    paths[card.heading.key].append(path)
        if cards == self._cards and paths == self.paths:
            return
        self._cards, self.paths = dict(cards), dict(paths)
        self.headings = {key: _heading_of(some) for key, some in cards.items()}
        self.families, self.predecessors = families(self.headings), predecessors(self.headings)
        self.edition += 1
        self._totalled = self._rebuilds = None
        marks = {key: _marks_of(some) for key, some in cards.items()}
        if self._may_have_new_rivals(marks):
            self._rivals = find_rivals(marks)
        self._marks, self._revisions = marks, {}

    def in_scope(self) -> list[str]:
        """Every session, except those met only in the search for a named file's subagents."""
        if self._focus:
            return [session for session in self._focus.sessions if session in self.families]
        if not self.catalog.files:
            return list(self.families)
        sources = self.catalog.sources
        return [one for one in self.families if any(not sources[p].helper_only for p in self.paths_of(one))]

    def focus(self, sessions: list[str]) -> Focus:
        own = {key for session in sessions for key in self.families[session]}
        own |= {self.predecessors[session] for session in sessions if session in self.predecessors}
        ledgers = sorted(own.union(*(self._rivals.get(key, ()) for key in own)))
        return Focus(sessions, ledgers, sorted({path for key in ledgers for path in self.paths.get(key, ())}))

    def paths_of(self, session: str) -> list[str]:
        return [path for key in self.families[session] for path in self.paths.get(key, ())]

    def is_named(self, session: str) -> bool:
        if self._focus:
            return True
        return bool(self.catalog.files) and any(path in self.catalog.files for path in self.paths_of(session))

    def has_calls(self, session: str) -> bool:
        return any(self._marks[key] for key in self.families[session])

    def models(self, key: str) -> set[str]:
        return {model for card in self._cards[key] for model in card.models}

    def window(self, key: str) -> int | None:
        return max((card.window for card in self._cards[key] if card.window), default=None)

    def totalled(self) -> list[Heading]:
        """The ledgers with totals from their client, newest first."""
        if self._totalled is None:
            known = [*self.store.history.latest("last_at", _TOTALLED_LOOKED_AT), *self.headings.values()]
            self._totalled = sorted((one for one in known if one.client_totals), key=lambda one: -one.last_at)
        return self._totalled

    def rebuilds(self) -> list[Rebuild]:
        """At least the user's latest compactions, in any session."""
        if self._rebuilds is None:
            known = [
                *self.store.history.latest("compacted_at", _COMPACTED_LOOKED_AT),
                *self.headings.values(),
            ]
            self._rebuilds = [one for heading in known for one in heading.rebuilds]
        return self._rebuilds

    def revision(self, session: str) -> object:
        """Changes with anything in the session's ledgers, or in their rivals'."""
        if session not in self._revisions:
            self._revisions[session] = [
                (self.version(key), self.headings[key], self.predecessors.get(key))
                for key in self.families[session]
            ]
        return self._revisions[session]

    def version(self, key: str) -> list[list[int]]:
        """Changes whenever `ledger` or `copies` would give something else."""
        keys = [one for one in (key, *sorted(self._rivals.get(key, ()))) if one in self._ceded]
        return self._card_versions(key) + [[zlib.crc32(self._ceded[one][1])] for one in keys]

    def ledger(self, key: str) -> Ledger:
        parts = [
            one
            for path in self.paths.get(key, ())
            for one in self.shelf.ledgers_in(path)
            if one.heading.key == key
        ]
        kept = self.shelf.remembered.get(key)
        is_repeated = kept and sum(card.version == kept.version for card in self._cards[key]) > 1
        if kept and not (parts and is_repeated) and (ledger := self.store.history.ledger(key)):
            parts.insert(0, ledger.until(self.shelf.until))
        return joined(parts) if parts else Ledger(self.headings[key])

    def copies(self, key: str, ledger: Ledger) -> dict[str, bool]:
        """As `copies_in` gives them."""
        rivals = self._rivals.get(key, set())
        ceded = {one: self._ceded[one][1] for one in {key, *rivals} if one in self._ceded}
        return copies_in(ledger, [self.ledger(one) for one in rivals], ceded) if rivals or ceded else {}

    def settle_ownership(self) -> None:
        """Puts the verdicts on copied calls in the history. No source may be half read."""
        if not self.store.history.keeps_ledgers or self.shelf.until < math.inf:
            return
        verdicts = {}
        for key in self._rivals:
            basis = zlib.crc32(repr(self._card_versions(key)).encode())
            if basis != self._ceded.get(key, (None,))[0] and not self.shelf.is_forgotten(self.headings[key]):
                copies = self.copies(key, self.ledger(key))
                verdicts[key] = basis, b"".join(sorted(mark_of(one) for one in copies if copies[one]))
        self.store.history.cede(verdicts)
        self._cede(verdicts)

    def _cede(self, verdicts: dict[str, tuple[int, bytes]]) -> None:
        if not verdicts.items() <= self._ceded.items():
            self._ceded |= verdicts
            self._revisions, self.edition = {}, self.edition + 1

    def _card_versions(self, key: str) -> list[list[int]]:
        keys = [key, *sorted(self._rivals.get(key, ()))]
        return [sorted({card.version for card in self._cards[one]}) for one in keys]

    def _may_have_new_rivals(self, marks: dict[str, bytes]) -> bool:
        """Not if ledgers only grew, by a few calls that no other has. That is the monitor's usual case."""
        if marks.keys() != self._marks.keys():
            return True
        for key, after in marks.items():
            before = self._marks[key]
            if after is before or after == before:
                continue
            added = split_marks(after[len(before) :])
            if len(added) > _FEW_CALLS or not after.startswith(before):
                return True
            if any(mark in other for one, other in marks.items() if one != key for mark in added):
                return True
        return False


def _heading_of(cards: list[Card]) -> Heading:
    if len(cards) == 1 or (len(cards) == 2 and cards[0].version == cards[1].version):
        return cards[-1].heading
    return reduce(Heading.joined, sorted((card.heading for card in cards), key=lambda one: one.last_at))


def _marks_of(cards: list[Card]) -> bytes:
    """Marks may repeat. Usually the last card's go on from the others', and are enough."""
    last = cards[-1].marks
    return b"".join([*(card.marks for card in cards[:-1] if not last.startswith(card.marks)), last])
