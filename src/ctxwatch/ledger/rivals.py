"""Which ledgers seem to hold the same calls, going by their marks. A checksum can mislead, harmlessly."""

from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Mapping

from ctxwatch.ledger.call_log import MARK_BYTES, PAGE_CALLS

_MARKS_IN_A_PILE = 100_000  # they are compared a pile at a time, which bounds the memory that a year takes


class Rivals:
    """Tracks each ledger's rivals: the other ledgers that seem to hold some of its calls."""

    def __init__(self) -> None:
        self.by_key: dict[str, set[str]] = {}
        # For each ledger with a rival: a hash of what it shares, and its length if that is how it ends.
        # Those are all that ownership depends on, so a ledger's own new calls change neither.
        self.overlaps: dict[str, tuple[int, int]] = {}
        self._marks: dict[str, bytes] = {}
        self._sorted: array[int] | None = None  # every mark, made when a ledger first grows
        self._added: set[int] = set()  # since then

    def of(self, key: str) -> set[str]:
        return self.by_key.get(key) or set()

    def has_calls(self, key: str) -> bool:
        return bool(self._marks[key])

    def update(self, changed: Mapping[str, bytes | None]) -> bool:
        """Take in changed marks, with None for a ledger that has gone.

        Returns whether every ledger had to be compared again.
        """
        only_grew = all(self._take_growth(key, marks) for key, marks in changed.items())
        for key, marks in changed.items():
            if marks is None:
                self._marks.pop(key, None)
            else:
                self._marks[key] = marks
        if not only_grew:
            self._compare()
        return not only_grew

    def _take_growth(self, key: str, marks: bytes | None) -> bool:
        """Tell whether the ledger only gained a few calls that no other has.

        That is the monitor's usual case.
        """
        before = self._marks.get(key)
        if marks == before:
            return True
        if marks is None or before is None or not marks.startswith(before):
            return False
        added = array("I", marks[len(before) :])
        if len(added) > PAGE_CALLS or self.overlaps.get(key, (0, 0))[1] or any(map(self._is_known, added)):
            return False
        self._added.update(added)
        return True

    def _is_known(self, mark: int) -> bool:
        if self._sorted is None:
            self._sorted = array("I", sorted(array("I", b"".join(self._marks.values()))))
        place = bisect_left(self._sorted, mark)
        return mark in self._added or mark in self._sorted[place : place + 1]

    def _compare(self) -> None:
        self._sorted, self._added = None, set()
        repeated, holders = _repeated(array("I", b"".join(self._marks.values()))), defaultdict(list)
        for key, marks in self._marks.items() if repeated else ():
            for mark in repeated.intersection(array("I", marks)):
                holders[mark].append(key)
        shared, rivals = defaultdict[str, set[int]](set), defaultdict[str, set[str]](set)
        for mark, keys in holders.items():
            for key in keys if len(keys) > 1 else ():
                shared[key].add(mark)
                rivals[key].update(keys)
        self.by_key = {key: keys - {key} for key, keys in rivals.items()}
        self.overlaps = {key: _overlap(self._marks[key], marks) for key, marks in shared.items()}


def _repeated(every: "array[int]") -> set[int]:
    piles, count = [every], 1 + len(every) // _MARKS_IN_A_PILE
    if count > 1:
        piles = [array("I") for _ in range(count)]
        for mark in every:
            piles[mark % count].append(mark)
    repeating = (pile for pile in piles if len(set(pile)) < len(pile))
    return {mark for pile in repeating for mark, count in Counter(pile).items() if count > 1}


def _overlap(marks: bytes, shared: set[int]) -> tuple[int, int]:
    ends_shared = array("I", marks[-MARK_BYTES:])[0] in shared
    return hash(frozenset(shared)), len(marks) if ends_shared else 0
