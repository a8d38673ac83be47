"""The index of every ledger that the sources and the history hold. It works from cards, and opens no call."""

import zlib
from collections.abc import Iterable
from functools import reduce

from msgspec import Struct

from ctxwatch.agents.catalog import Catalog
from ctxwatch.engine.sources import Sources
from ctxwatch.engine.stored import StoredLedgers
from ctxwatch.ledger.card import Card, families
from ctxwatch.ledger.ledger import Heading
from ctxwatch.ledger.projects import Checkout
from ctxwatch.ledger.rivals import Rivals
from ctxwatch.ledger.succession import predecessors


class Subset(Struct, frozen=True):
    """Some sessions, with all that their figures depend on, so that they open without the rest."""

    sessions: list[str]
    ledgers: list[str]  # theirs, their rivals', and those that were cleared to start them
    paths: list[str]
    checkouts: set[Checkout]  # everyone's, so that their projects keep their names


class Index:
    """Every known ledger's cards, heading and paths, and how the ledgers relate.

    `refresh` brings it up to date. When a ledger has only grown, that touches no other.
    """

    def __init__(
        self, catalog: Catalog, sources: Sources, stored: StoredLedgers, subset: Subset | None = None
    ) -> None:
        self.cards: dict[str, list[Card]] = {}  # a ledger has one for each place that holds some of it
        self.headings: dict[str, Heading] = {}
        self.paths: dict[str, list[str]] = {}  # where each ledger can be read now
        self.families: dict[str, list[str]] = {}  # each session's key, then its subagents'
        self.predecessors: dict[str, str] = {}
        self.outline = 0  # the token for whatever depends on the ledgers' outlines, and not on their calls
        self._catalog = catalog
        self._sources = sources
        self._stored = stored
        self._subset = subset
        self._rivals = Rivals()
        self._ownership: dict[str, int] = {}
        self._tokens: dict[str, int] = {}

    def token(self, *keys: str) -> tuple[int, ...]:
        """Return a value that changes whenever these ledgers' steps could.

        All processes agree on it, so it can be saved.
        """
        return tuple(map(self._tokens.__getitem__, keys))

    def ownership_token(self, key: str) -> int:
        """Return the part of the token that says which calls are copies. It is 0 if none can be."""
        return self._ownership.get(key, 0)

    def refresh(self) -> set[str]:
        """Take in changes from the sources and the history, and return the keys of the changed ledgers."""
        from_history = self._stored.take_changed()
        changed = self._sources.take_changed() | from_history
        is_reshaped = False
        for key in changed:
            before = None if is_reshaped else self._outline_of(key)
            self._enter(key)
            is_reshaped = is_reshaped or before != self._outline_of(key)
        if is_reshaped:
            self.families, self.predecessors = families(self.headings), predecessors(self.headings)
            self.outline += 1
        marks = {key: _marks_of(self.cards[key]) if key in self.cards else None for key in changed}
        if self._rivals.update(marks) or is_reshaped or not from_history.isdisjoint(self._stored.verdicts):
            contested = self.headings.keys() & (self._rivals.by_key.keys() | self._stored.verdicts.keys())
            ownership = {key: self._ownership_of(key) for key in contested}
            changed |= {key for key, _ in ownership.items() ^ self._ownership.items()}
            self._ownership = ownership
        for key in changed:
            if key in self.cards:
                self._tokens[key] = token_of(self.cards[key], self.headings[key], self.ownership_token(key))
            else:
                self._tokens.pop(key, None)
        return changed

    def in_scope(self) -> list[str]:
        """List every session, except those met only in the search for a named file's subagents."""
        if self._subset:
            return [session for session in self._subset.sessions if session in self.families]
        if not self._catalog.files:
            return list(self.families)
        listed = self._catalog.sources
        return [
            session
            for session in self.families
            if any(not listed[path].helper_only for path in self.paths_of(session))
        ]

    def subset(self, sessions: list[str]) -> Subset:
        own = {key for session in sessions for key in self.families[session]}
        own |= {self.predecessors[session] for session in sessions if session in self.predecessors}
        ledgers = sorted(own.union(*map(self.deciding_ledgers, own)))
        paths = sorted({path for key in ledgers for path in self.paths.get(key, ())})
        return Subset(sessions, ledgers, paths, self.checkouts())

    def checkouts(self) -> set[Checkout]:
        """Return the checkouts in which the sessions ran."""
        headings = (self.headings[session] for session in self.in_scope())
        known = {heading.checkout for heading in headings if not self._stored.is_hidden(heading)}
        return known | self._subset.checkouts if self._subset else known

    def paths_of(self, session: str) -> list[str]:
        return [path for key in self.families[session] for path in self.paths.get(key, ())]

    def is_named(self, session: str) -> bool:
        """Tell whether the user asked for a session by its id or its file."""
        files = self._catalog.files
        return bool(self._subset or (files and any(path in files for path in self.paths_of(session))))

    def has_calls(self, session: str) -> bool:
        return any(map(self._rivals.has_calls, self.families[session]))

    def contested(self) -> list[str]:
        """List the ledgers that have rivals."""
        return list(self._rivals.by_key)

    def rivals(self, key: str) -> set[str]:
        return self._rivals.of(key)

    def rival_parents(self, key: str) -> dict[str, str]:
        """Map a subagent and its rivals to their parents, unless all have the same one."""
        parents = {claimant: self.headings[claimant].parent_key for claimant in {key, *self.rivals(key)}}
        if len(set(filter(None, parents.values()))) < 2:
            return {}
        return {
            claimant: parent for claimant, parent in parents.items() if parent and parent in self.headings
        }

    def deciding_ledgers(self, key: str) -> set[str]:
        """List the ledgers that decide which of its calls it owns, itself included."""
        deciding = {key, *self.rival_parents(key).values()}
        return deciding.union(*map(self.rivals, deciding))

    def grounds(self, key: str) -> int:
        """Return a checksum of the evidence for a verdict on its calls."""
        keys = sorted(self.deciding_ledgers(key))
        return _checksum(
            (other, self.headings[other].path, self._rivals.overlaps.get(other)) for other in keys
        )

    def _ownership_of(self, key: str) -> int:
        verdicts = map(self._stored.verdicts.get, sorted(self.deciding_ledgers(key)))
        return (
            _checksum([self.grounds(key), *(verdict.copies if verdict else b"" for verdict in verdicts)]) or 1
        )

    def _enter(self, key: str) -> None:
        stored, in_sources = self._stored.cards.get(key), self._sources.cards.get(key, {})
        paths = [
            path
            for path in sorted(in_sources, reverse=True)  # so that the first by path wins a tie
            if path in self._catalog.files or not self._stored.is_hidden(in_sources[path].heading)
        ]
        cards = [stored] if stored else []
        cards += [in_sources[path] for path in paths]
        if cards:
            self.cards[key], self.headings[key] = cards, _heading_of(cards)
        elif key in self.cards:
            del self.cards[key], self.headings[key]
        if paths:
            self.paths[key] = paths
        else:
            self.paths.pop(key, None)

    def _outline_of(self, key: str) -> object:
        """Return all of a ledger that bears on other ledgers' figures.

        An ordinary call changes none of it.
        """
        if (heading := self.headings.get(key)) is None:
            return None
        return (
            (heading.first_at, heading.checkout, heading.client_id, self.paths.get(key)),
            (heading.cleared_at, heading.closings, heading.closed and heading.last_at),
            (heading.rebuilds, heading.client_totals.keys(), self.cards[key][-1].models),
            [(seen.model, seen.compacted_at) for seen in self.cards[key][-1].limits_seen],
        )


def token_of(cards: list[Card], heading: Heading, ownership: int = 0) -> int:
    """Return one ledger's token. It hashes only integers, which hash alike in every process."""
    return hash((*sorted({card.version for card in cards}), heading.skipped_lines, ownership))


def _checksum(values: Iterable[object]) -> int:
    return zlib.crc32(ascii(list(values)).encode())


def _heading_of(cards: list[Card]) -> Heading:
    if len(cards) == 1 or (len(cards) == 2 and cards[0].version == cards[1].version):
        return cards[-1].heading
    return reduce(Heading.joined, sorted((card.heading for card in cards), key=lambda part: part.last_at))


def _marks_of(cards: list[Card]) -> bytes:
    """Join the marks of a ledger's cards.

    Marks may repeat. Usually the last card's go on from the others', and are enough.
    """
    last = cards[-1].marks
    return b"".join([*(card.marks for card in cards[:-1] if not last.startswith(card.marks)), last])
