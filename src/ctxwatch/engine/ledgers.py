"""Opens a ledger by joining its parts from transcripts and the history, and finds its copied calls."""

from functools import partial

from ctxwatch.engine.index import Index
from ctxwatch.engine.memo import Memo
from ctxwatch.engine.sources import Sources
from ctxwatch.engine.stored import StoredLedgers
from ctxwatch.ledger.call_log import hash_of
from ctxwatch.ledger.ending import UNKNOWN_ENDING, Ending
from ctxwatch.ledger.ledger import Ledger, joined
from ctxwatch.ledger.manifest import manifest_of
from ctxwatch.ledger.ownership import CopiedStart, Copies, copied_start, copies_in
from ctxwatch.store.history import StoredCopies


class Ledgers:
    """Opens whole ledgers, and decides which of their calls are copies that another ledger pays for."""

    def __init__(self, index: Index, sources: Sources, stored: StoredLedgers) -> None:
        self._index = index
        self._sources = sources
        self._stored = stored
        self._copied_starts = Memo[CopiedStart | None]()

    def open(self, key: str, with_items: bool = False) -> Ledger:
        """Return a ledger, joined from all its parts.

        Only `with_items` are its calls sure to list what entered the context. The history's part is read only
        if it may hold something that the sources do not.
        """
        readers = [self._sources.reader_of(path, with_items) for path in self._index.paths.get(key, ())]
        readers = [reader for reader in readers if key in reader.ledgers]
        parts, stored = [reader.ledgers[key] for reader in readers], self._stored.manifests.get(key)
        if stored:
            for reader in readers:
                if stored.version in (reader.manifests[key].version, reader.covers_stored.get(key)):
                    reader.covers_stored[key] = stored.version
                    return joined(parts)
        if not stored or not (from_history := self._stored.ledger(key)):
            return joined(parts) if parts else Ledger(self._index.infos[key])
        whole = joined([from_history, *parts])
        if len(readers) == 1 and manifest_of(whole).version == readers[0].manifests[key].version:
            readers[0].covers_stored[key] = stored.version
        return whole

    def ending(self, key: str, until: float) -> Ending:
        """Return a transcript's last words or tool calls. These can change while the cache key does not."""
        readers = self._sources.readers
        parts = (readers[path].ledgers.get(key) for path in self._index.paths.get(key, ()) if path in readers)
        latest = max(filter(None, parts), key=lambda part: part.info.last_at, default=None)
        return latest.ending if latest and latest.info.last_at <= until else UNKNOWN_ENDING

    def copies(self, key: str, ledger: Ledger | None = None) -> Copies:
        """Return a ledger's calls that another ledger owns.

        Pass the `ledger` if it is already open, to save opening it again.
        """
        index, stored_copies = self._index, self._stored.stored_copies
        if not index.ownership_key(key):
            return {}
        overlapping = index.overlapping(key)
        known = {
            claimant: stored_copies[claimant].copies
            for claimant in {key, *overlapping} & stored_copies.keys()
        }
        copied_subagents = {
            subagent: start.is_firm
            for subagent, parent in index.overlapping_parents(key).items()
            if (start := self._copied_start(parent)) and index.infos[subagent].first_at < start.ends_at
        }
        return copies_in(ledger or self.open(key), list(map(self.open, overlapping)), known, copied_subagents)

    def settle_ownership(self) -> None:
        """Store in the history which calls are copies. Call it only when no source is half read."""
        index, stored, stored_copies = self._index, self._stored, {}
        if not stored.can_add:
            return
        for key in index.keys_with_overlaps():
            evidence, known = index.evidence_checksum(key), stored.stored_copies.get(key)
            if not (known and known.evidence_checksum == evidence) and not stored.is_forgotten(
                index.infos[key]
            ):
                firm = sorted(hash_of(call) for call, is_firm in self.copies(key).items() if is_firm)
                if stored.were_readable(index.deciding_ledgers(key)):
                    stored_copies[key] = StoredCopies(evidence, b"".join(firm))
        stored.add_copies(stored_copies)

    def _copied_start(self, parent: str) -> CopiedStart | None:
        cache_key = self._index.ownership_key(parent), self._index.structure_version
        return self._copied_starts.get(parent, cache_key, partial(self._find_copied_start, parent))

    def _find_copied_start(self, parent: str) -> CopiedStart | None:
        ledger = self.open(parent)
        return copied_start(ledger, self.copies(parent, ledger))
