"""What each source and the history hold. It keeps the cache and the history in step with what is read."""

import math
import time
from collections.abc import Collection, Iterable

from msgspec import Raw
from msgspec.structs import replace

from ctxwatch.agents.agent import Source
from ctxwatch.agents.catalog import Catalog
from ctxwatch.engine.reader import Contents, Reader, SavedCursor
from ctxwatch.ledger.card import Card
from ctxwatch.ledger.ledger import Heading, Ledger, PlanReading
from ctxwatch.store.history import forgotten_at
from ctxwatch.store.store import Store

_PEEK_LINES = 4


class Shelf:
    def __init__(self, catalog: Catalog, store: Store, until: float, only: list[str] | None) -> None:
        """Records after `until` are not read. Given `only`, it takes just those ledgers from the history."""
        self.catalog = catalog
        self.store = store
        self.until = until
        self.now = time.time()
        self.forgotten = store.history.forgotten()
        self.readers: dict[str, Reader] = {}  # the sources that are held open
        self.contents: dict[str, Contents] = {}
        self.unreadable: dict[str, str] = {}
        self.remembered = store.history.cards_of(only or ())
        self._remembered_since = math.inf if only is None else -math.inf
        self._last_read: Reader | None = None  # a database is asked for one ledger after another

    @property
    def problems(self) -> tuple[str, ...]:
        history = self.store.history
        ours = {history.path: history.problem} if history.path and history.problem else {}
        return self.catalog.problems_with(self.unreadable | ours)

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
            if self.store.is_frequent and reader.has_gained_little:
                continue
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

    def is_forgotten(self, heading: Heading) -> bool:
        return bool(self.forgotten) and forgotten_at(heading, self.forgotten) is not None

    def is_hidden(self, heading: Heading) -> bool:
        """A forgotten session returns to the monitor, though never to the history, if it is used again."""
        return bool(self.forgotten) and (forgotten_at(heading, self.forgotten) or -1) >= heading.last_at

    def ledgers_in(self, path: str) -> list[Ledger]:
        reader, source = self.readers.get(path) or self._last_read, self.catalog.sources[path]
        if reader is None or (path not in self.readers and reader.source is not source):
            reader = self._last_read = Reader(source, with_items=False, saved=self.saved_cursor(source))
            reader.advance(self.now, self.until, math.inf)
        return reader.ledgers

    def _is_known(self, source: Source) -> bool:
        contents = self.contents.get(source.path)
        return source.path in self.readers or (contents is not None and contents.stamp == source.stamp)
