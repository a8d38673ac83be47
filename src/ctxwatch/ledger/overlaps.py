"""Finds the ledgers that may hold the same calls, as a fork and its parent do, by comparing call hashes."""

from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping

from ctxwatch.ledger.call_log import HASH_BYTES, PAGE_CALLS

_HASHES_IN_A_PILE = 100_000  # they are compared a pile at a time, which bounds the memory that a year takes


class Overlaps:
    """Tracks, for each ledger, which other ledgers share a call hash with it.

    Only overlapping ledgers need be opened to decide which of them pays for a call. Two different calls can
    have the same hash, which only costs time, since that decision compares the calls' keys.
    """

    def __init__(self) -> None:
        self.by_key: dict[str, set[str]] = {}  # for each ledger's key, the keys of those that overlap it
        # For each overlapping ledger: a hash of the calls that it shares, and its length if its last call is
        # shared. Ownership depends on nothing else, so further calls of the ledger's own leave it as it is.
        self.shared_calls: dict[str, tuple[int, int]] = {}
        self._hashes: dict[str, bytes] = {}
        self._sorted: array[int] | None = None  # every call hash, made when a ledger first grows
        self._added: set[int] = set()  # since then

    def of(self, key: str) -> set[str]:
        return self.by_key.get(key) or set()

    def has_calls(self, key: str) -> bool:
        return bool(self._hashes[key])

    def update(self, changed: Mapping[str, bytes | None]) -> bool:
        """Take in the call hashes of the ledgers that changed, by key, with None for a ledger that has gone.

        Return whether every ledger had to be compared again.
        """
        only_grew = all(self._absorb_growth(key, call_hashes) for key, call_hashes in changed.items())
        for key, call_hashes in changed.items():
            if call_hashes is None:
                self._hashes.pop(key, None)
            else:
                self._hashes[key] = call_hashes
        if not only_grew:
            self._compare()
        return not only_grew

    def _absorb_growth(self, key: str, call_hashes: bytes | None) -> bool:
        """If a ledger only gained a few calls that no other has, note their hashes and return True.

        That is the monitor's usual case, and needs no new comparison.
        """
        before = self._hashes.get(key)
        if call_hashes == before:
            return True
        if call_hashes is None or before is None or not call_hashes.startswith(before):
            return False
        added = array("I", call_hashes[len(before) :])
        if (
            len(added) > PAGE_CALLS
            or self.shared_calls.get(key, (0, 0))[1]
            or any(map(self._is_known, added))
        ):
            return False
        self._added.update(added)
        return True

    def _is_known(self, call_hash: int) -> bool:
        if self._sorted is None:
            self._sorted = array("I", sorted(array("I", b"".join(self._hashes.values()))))
        place = bisect_left(self._sorted, call_hash)
        return call_hash in self._added or call_hash in self._sorted[place : place + 1]

    def _compare(self) -> None:
        self._sorted, self._added = None, set()
        repeated, holders = _repeated(array("I", b"".join(self._hashes.values()))), defaultdict(list)
        if repeated:
            for key, call_hashes in self._hashes.items():
                for call_hash in repeated.intersection(array("I", call_hashes)):
                    holders[call_hash].append(key)
        shared, overlapping = defaultdict[str, set[int]](set), defaultdict[str, set[str]](set)
        for call_hash, keys in holders.items():
            if len(keys) > 1:
                for key in keys:
                    shared[key].add(call_hash)
                    overlapping[key].update(keys)
        self.by_key = {key: keys - {key} for key, keys in overlapping.items()}
        self.shared_calls = {
            key: _sharing_summary(self._hashes[key], call_hashes) for key, call_hashes in shared.items()
        }


def _repeated(every: "array[int]") -> set[int]:
    piles, count = [every], 1 + len(every) // _HASHES_IN_A_PILE
    if count > 1:
        piles = [array("I") for _ in range(count)]
        for call_hash in every:
            piles[call_hash % count].append(call_hash)
    repeating = (pile for pile in piles if len(set(pile)) < len(pile))
    return {call_hash for pile in repeating for call_hash, count in Counter(pile).items() if count > 1}


def _sharing_summary(call_hashes: bytes, shared: set[int]) -> tuple[int, int]:
    ends_shared = array("I", call_hashes[-HASH_BYTES:])[0] in shared
    return hash(frozenset(shared)), len(call_hashes) if ends_shared else 0
