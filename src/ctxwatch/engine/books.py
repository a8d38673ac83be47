"""The one set of books: every ledger, joined from its sources and the history, and who owns each call."""

import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import reduce

from msgspec import Raw, Struct
from msgspec.structs import replace

from ctxwatch.agents.agent import Source
from ctxwatch.agents.catalog import Catalog
from ctxwatch.engine.reader import Contents, Reader, SavedCursor
from ctxwatch.ledger.call_log import MARK_BYTES
from ctxwatch.ledger.card import Card, families
from ctxwatch.ledger.ledger import Heading, Ledger, PlanReading, Rebuild, joined
from ctxwatch.ledger.ownership import copies_in, find_rivals
from ctxwatch.ledger.succession import predecessors
from ctxwatch.store.history import forgotten_at
from ctxwatch.store.store import Store

_PEEK_LINES = 4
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
        self.until = math.inf if until is None else until  # records after this are not read
        self.now = time.time()
        self.forgotten = store.history.forgotten()
        self.readers: dict[str, Reader] = {}
        self.contents: dict[str, Contents] = {}
        self.remembered = store.history.cards_of(focus.ledgers if focus else ())
        self.unreadable: dict[str, str] = {}
        # `index` makes the rest, and counts its own runs in `edition`.
        self.headings: dict[str, Heading] = {}
        self.paths: dict[str, list[str]] = {}  # where each ledger can be read now
        self.families: dict[str, list[str]] = {}
        self.predecessors: dict[str, str] = {}
        self.edition = 0
        self._cards: dict[str, list[Card]] = {}
        self._revisions: dict[str, object] = {}
        self._focus = focus
        self._last_read: Reader | None = None  # a database is asked for one ledger after another
        self._remembered_since = -math.inf if focus else math.inf
        self._totalled: list[Heading] | None = None
        self._rebuilds: list[Rebuild] | None = None
        self._marks: dict[str, bytes] = {}
        self._rivals: dict[str, set[str]] = {}

    @property
    def problems(self) -> tuple[str, ...]:
        history = self.store.history
        ours = {history.path: history.problem} if history.path and history.problem else {}
        return self.catalog.problems_with(self.unreadable | ours)

    @property
    def is_narrow(self) -> bool:
        """It holds a few chosen sessions, and not all that the machine ran."""
        return not self.catalog.folders

    def scan(self) -> None:
        self.catalog.scan()
        sources = self.catalog.sources
        self.close([path for path in self.readers if path not in sources])
        self.contents = {path: contents for path, contents in self.contents.items() if path in sources}
        self.unreadable = {path: why for path, why in self.unreadable.items() if path in sources}

    def outdated(self, sources: Iterable[Source]) -> list[Source]:
        """Those that must be read to know what they hold. The cache is asked about the rest."""
        unsure = [source for source in sources if not self._is_known(source)]
        names = {f"contents {source.path}": source.path for source in unsure}
        for name, contents in self.store.cache.load_many(names, Contents).items():
            if contents.latest <= self.until and all(key in self.forgotten for key in contents.withheld):
                self.contents[names[name]] = contents
        return [source for source in unsure if not self._is_known(source)]

    def peek(self, source: Source) -> None:
        """Learn whose a source is from its opening lines, unless that is known."""
        known = self.contents.get(source.path)
        if known and any(card.heading.first_at for card in known.cards):
            return
        reader = Reader(source, with_items=False)
        for _ in range(_PEEK_LINES):
            if reader.is_loading and not any(one.heading.first_at for one in reader.ledgers):
                reader.advance(self.now, self.until, max_bytes=1)
        self.note(reader)
        if not reader.cursor.held_back:
            self.save(source.path, replace(reader.contents(), stamp=None), None)

    def recall(self, active_since: float) -> bool:
        """Bring in the history's cards from that time on. Returns whether any were new."""
        if active_since >= self._remembered_since:
            return False
        self._remembered_since, known = active_since, len(self.remembered)
        self.remembered |= self.store.history.cards(active_since)
        return len(self.remembered) > known

    def saved_cursor(self, source: Source) -> SavedCursor | None:
        return self.store.cache.load(f"cursor {source.path}", tuple[str, Raw])

    def open(self, source: Source, with_items: bool) -> Reader:
        self.readers[source.path] = Reader(source, with_items, self.saved_cursor(source))
        return self.readers[source.path]

    def advance(self, reader: Reader, max_bytes: float) -> bool:
        """What a source held before it was rewritten or deleted goes to the history first."""
        changed = reader.advance(self.now, self.until, max_bytes)
        if lost := [one for one in reader.take_lost() if self.is_news(one[0])]:
            self.remember(lost, [])
        return changed

    def note(self, reader: Reader) -> None:
        path = reader.source.path
        self.contents[path] = reader.contents()
        self.unreadable.pop(path, None)
        if reader.complaint:
            self.unreadable[path] = reader.complaint

    def close(self, paths: Collection[str]) -> None:
        self.keep([self.readers.pop(path) for path in paths])

    def keep(self, readers: Collection[Reader]) -> None:
        """Put what they have read in the history, and their progress in the cache."""
        for reader in readers:
            if reader.is_unsaved and not reader.problem and not reader.cursor.held_back:
                self.save(reader.source.path, reader.contents(), reader.saved())
                reader.is_unsaved = False
        news = [one for one in readers if one.cursor.finished and any(self.is_news(c) for c, _ in one.packed)]
        self.remember([p for one in news for p in one.packed], [r for one in news for r in one.readings])
        self.store.cache.flush()

    def is_news(self, card: Card) -> bool:
        """Whether the history may lack some of this."""
        history, kept = self.store.history, self.remembered.get(card.heading.key)
        if not history.keeps_ledgers or self.until < math.inf:
            return False
        return not self.is_forgotten(card.heading) and not (kept and kept.version == card.version)

    def remember(self, packed: list[tuple[Card, bytes]], readings: list[PlanReading]) -> None:
        if packed:
            self.remembered |= self.store.history.remember(packed, readings) or {}

    def save(self, path: str, contents: Contents, cursor: SavedCursor | None) -> None:
        """Of a forgotten session that has not been used since, nothing is saved but its key."""
        if hidden := [card for card in contents.cards if self.is_hidden(card.heading)]:
            withheld = tuple(card.heading.key for card in hidden if card.heading.key in self.forgotten)
            shown = [card for card in contents.cards if card not in hidden]
            contents, cursor = replace(contents, cards=shown, withheld=withheld), None
        self.store.cache.save(f"contents {path}", contents)
        if cursor:
            self.store.cache.save(f"cursor {path}", cursor)

    def index(self) -> None:
        cards, paths = defaultdict(list), defaultdict(list)
        for key, card in self.remembered.items():
            if card.heading.first_at <= self.until:
                cards[key].append(card)
        for path in sorted(self.contents, reverse=True):  # so that the first by path has the last word
            for card in self.contents[path].cards:
                if path in self.catalog.files or not self.is_hidden(card.heading):
                    cards[card.heading.key].append(card)
                    paths[card.heading.key].append(path)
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

    def is_forgotten(self, heading: Heading) -> bool:
        return bool(self.forgotten) and forgotten_at(heading, self.forgotten) is not None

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
        keys = [key, *sorted(self._rivals.get(key, ()))]
        return [sorted({card.version for card in self._cards[one]}) for one in keys]

    def ledger(self, key: str) -> Ledger:
        parts = [
            one
            for path in self.paths.get(key, ())
            for one in self._ledgers_in(path)
            if one.heading.key == key
        ]
        kept = self.remembered.get(key)
        is_repeated = kept and sum(card.version == kept.version for card in self._cards[key]) > 1
        if kept and not (parts and is_repeated) and (ledger := self.store.history.ledger(key)):
            parts.insert(0, ledger.until(self.until))
        return joined(parts) if parts else Ledger(self.headings[key])

    def copies(self, key: str, ledger: Ledger) -> frozenset[str]:
        rivals = [self.ledger(rival) for rival in self._rivals.get(key, ())]
        return copies_in(ledger, rivals) if rivals else frozenset()

    def _ledgers_in(self, path: str) -> list[Ledger]:
        reader, source = self.readers.get(path) or self._last_read, self.catalog.sources[path]
        if reader is None or (path not in self.readers and reader.source is not source):
            reader = self._last_read = Reader(source, with_items=False, saved=self.saved_cursor(source))
            reader.advance(self.now, self.until, math.inf)
        return reader.ledgers

    def _is_known(self, source: Source) -> bool:
        contents = self.contents.get(source.path)
        return source.path in self.readers or (contents is not None and contents.stamp == source.stamp)

    def is_hidden(self, heading: Heading) -> bool:
        """A forgotten session returns to the monitor, though never to the history, if it is used again."""
        return bool(self.forgotten) and (forgotten_at(heading, self.forgotten) or -1) >= heading.last_at

    def _may_have_new_rivals(self, marks: dict[str, bytes]) -> bool:
        """Not if ledgers only grew, by a few calls that no other has. That is the monitor's usual case."""
        if marks.keys() != self._marks.keys():
            return True
        for key, after in marks.items():
            before = self._marks[key]
            if after is before or after == before:
                continue
            added = [after[at : at + MARK_BYTES] for at in range(len(before), len(after), MARK_BYTES)]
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
