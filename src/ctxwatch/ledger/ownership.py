"""Forks and subagents copy calls. This decides, once for every figure, which ledger pays for each."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from ctxwatch.ledger.call_log import mark_of, split_marks
from ctxwatch.ledger.ledger import Ledger

_MARKS_IN_A_PILE = 100_000  # they are compared a pile at a time, which bounds the memory that a year takes


def find_rivals(marks: Mapping[str, bytes]) -> dict[str, set[str]]:
    """For each ledger, the others that seem to hold one of its calls. A checksum can mislead, harmlessly."""
    every = array("I", b"".join(marks.values()))
    piles, count = [every], 1 + len(every) // _MARKS_IN_A_PILE
    if count > 1:
        piles = [array("I") for _ in range(count)]
        for mark in every:
            piles[mark % count].append(mark)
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


def copies_in(ledger: Ledger, rivals: Sequence[Ledger], ceded: Mapping[str, bytes]) -> dict[str, bool]:
    """The unmarked calls that another ledger owns, by key, each with whether more than the path decided.

    `ceded` has, by ledger, the marks of the calls that it was found not to own before. That verdict stands,
    though the evidence for it may not: the owner can be resumed, or forgotten.
    """
    ledgers = [ledger, *(rival for rival in rivals if rival.heading.agent == ledger.heading.agent)]
    calls = [{call.key: call for call in one.calls} for one in ledgers]
    last_keys = [next(reversed(held), "") for held in calls]
    given_up = [set(split_marks(ceded.get(one.heading.key, b""))) for one in ledgers]

    def weakness(claimant: int, key: str, claimants: list[int]) -> tuple[bool, bool, bool, bool, int]:
        """The least owns the call: a main thread, then one that its lines name, then one that stops first."""
        stops = any(last_keys[claimant] in calls[other] for other in claimants if other != claimant)
        return (
            mark_of(key) in given_up[claimant],
            ledgers[claimant].heading.parent_id is not None,
            calls[claimant][key].borrowed,
            not stops,
            len(calls[claimant]) if stops else 0,
        )

    copies = {key: True for key in calls[0] if mark_of(key) in given_up[0]} if given_up[0] else {}
    for key in {key for held in calls[1:] for key in calls[0].keys() & held.keys()}:
        claimants = [number for number, held in enumerate(calls) if key in held and not held[key].copied]
        if 0 in claimants and len(claimants) > 1:
            claims = {one: weakness(one, key, claimants) for one in claimants}
            owner = min(
                claimants, key=lambda one: (claims[one], ledgers[one].heading.path, ledgers[one].heading.key)
            )
            if owner == 0:
                copies.pop(key, None)
            else:
                copies[key] = claims[owner] != claims[0]
    return copies
