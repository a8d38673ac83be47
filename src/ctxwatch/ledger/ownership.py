"""Forks and subagents copy calls. This decides, once for every figure, which ledger pays for each."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from ctxwatch.ledger.ledger import Ledger

_PILES = 64  # marks are compared a pile at a time, which bounds the memory that a year of history takes


def find_rivals(marks: Mapping[str, bytes]) -> dict[str, set[str]]:
    """For each ledger, the others that seem to hold one of its calls. A checksum can mislead, harmlessly."""
    piles = [array("I") for _ in range(_PILES)]
    for some in marks.values():
        for mark in array("I", some):
            piles[mark % _PILES].append(mark)
    repeating = (pile for pile in piles if len(set(pile)) < len(pile))
    shared = {mark for pile in repeating for mark, count in Counter(pile).items() if count > 1}
    holders = defaultdict(list)
    for key, some in marks.items() if shared else ():
        for mark in shared.intersection(array("I", some)):
            holders[mark].append(key)
    rivals = defaultdict[str, set[str]](set)
    for group in set(map(tuple, holders.values())):
        for key in group if len(group) > 1 else ():
            rivals[key].update(other for other in group if other != key)
    return dict(rivals)


def copies_in(ledger: Ledger, rivals: Sequence[Ledger]) -> frozenset[str]:
    """The keys of the calls that a rival owns, though nothing in `ledger` marks them as copies."""
    ledgers = [ledger, *(rival for rival in rivals if rival.heading.agent == ledger.heading.agent)]
    calls = [{call.key: call for call in one.calls} for one in ledgers]
    last_keys = [next(reversed(held), "") for held in calls]

    def weakness(claimant: int, key: str, claimants: list[int]) -> tuple[bool, bool, bool, int, str, str]:
        """The least owns the call: a main thread, then one that its lines name, then one that stops first."""
        heading = ledgers[claimant].heading
        stops = any(last_keys[claimant] in calls[other] for other in claimants if other != claimant)
        return (
            heading.parent_id is not None,
            calls[claimant][key].borrowed,
            not stops,
            len(calls[claimant]) if stops else 0,
            heading.path,
            heading.key,
        )

    copies = []
    for key in {key for held in calls[1:] for key in calls[0].keys() & held.keys()}:
        claimants = [number for number, held in enumerate(calls) if key in held and not held[key].copied]
        if 0 in claimants and min(claimants, key=lambda one: weakness(one, key, claimants)) != 0:
            copies.append(key)
    return frozenset(copies)
