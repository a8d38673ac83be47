"""Decides which ledger pays for a call that several hold, as when a fork or subagent copies its parent's."""

import math
from collections.abc import Mapping, Sequence

from msgspec import Struct

from ctxwatch.ledger.call_log import hash_of, split_hashes
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.ledger.relations import parent_ids

Copies = dict[str, bool]
"""The keys of a ledger's calls that another ledger owns, other than those that are flagged as `copied`.

Each maps to whether the decision is firm, meaning that more than the order of paths decided it.
"""


class CopiedStart(Struct, frozen=True):
    """The copied calls with which a session opens. Subagents that those calls launched are copies too."""

    ends_at: float
    is_firm: bool  # as in `Copies`


def copied_start(ledger: Ledger, copies: Copies) -> CopiedStart | None:
    """Find where the copied calls that open a ledger end, or return None if it opens with its own."""
    firmness, ends_at = [], math.inf
    for call in ledger.calls:
        if not call.copied and call.key not in copies:
            ends_at = call.at
            break
        firmness.append(call.copied or copies[call.key])
    return CopiedStart(ends_at, all(firmness)) if firmness else None


def copies_in(
    ledger: Ledger,
    overlapping: Sequence[Ledger],
    known_copies: Mapping[str, bytes],
    copied_subagents: Mapping[str, bool],
) -> Copies:
    """Decide which of a ledger's calls belong to the ledgers that overlap it.

    `known_copies` has, by ledger key, the hashes of the calls that were found to be copies before. Such a
    decision stands even if its evidence has gone, as when the owner is resumed or forgotten.
    `copied_subagents` has the keys of the subagents that began within their parent's `CopiedStart`, each with
    whether that start is firm.
    """
    others = (other for other in overlapping if other.info.agent == ledger.info.agent)
    claims = _Claims([ledger, *others], known_copies, copied_subagents)
    calls, given_up, launched_by_copy = claims.calls, claims.given_up[0], claims.launched_by_copy
    copies = {key: True for key in calls[0] if hash_of(key) in given_up} if given_up else {}
    for key in {key for held in calls[1:] for key in calls[0].keys() & held.keys()}:
        claimants = [number for number, held in enumerate(calls) if key in held and not held[key].copied]
        if 0 in claimants and len(claimants) > 1:
            owner, ranks = claims.decide(key, claimants)
            if owner == 0:
                copies.pop(key, None)
            elif launched_by_copy[0] and not launched_by_copy[owner]:
                copies[key] = copied_subagents[ledger.info.key]
            else:
                copies[key] = ranks[owner] != ranks[0]
    return copies


class _Claims:
    """The evidence for who owns the calls that some ledgers share. A claimant is a ledger's list index."""

    def __init__(
        self, ledgers: list[Ledger], known_copies: Mapping[str, bytes], copied_subagents: Mapping[str, bool]
    ) -> None:
        self.infos = infos = [ledger.info for ledger in ledgers]
        self.calls = [{call.key: call for call in ledger.calls} for ledger in ledgers]
        self.last_keys = [next(reversed(held), "") for held in self.calls]
        self.given_up = [set(split_hashes(known_copies.get(info.key, b""))) for info in infos]
        self.launched_by_copy = [info.key in copied_subagents for info in infos]
        subagents = parent_ids(infos)
        self.read_as_session = [info.key in subagents for info in infos]

    def decide(self, key: str, claimants: list[int]) -> tuple[int, dict[int, tuple[int, ...]]]:
        """Return the owner of a call, and each claimant's rank. The path breaks a tie."""
        infos, ranks = self.infos, {number: self._rank(number, key, claimants) for number in claimants}
        return min(
            claimants, key=lambda number: (ranks[number], infos[number].path, infos[number].key)
        ), ranks

    def _rank(self, claimant: int, key: str, claimants: list[int]) -> tuple[int, ...]:
        """Rank a ledger's claim to a call: the lowest owns it.

        The first of these rules that tells two claimants apart decides:

        1. A subagent, over an earlier record of itself from before its parent was known.
        2. A subagent whose parent owns the call that launched it, over one whose parent only copied that.
        3. A ledger that has not given the call up before. So a decision stands once it is in the history.
        4. A main thread, over a subagent.
        5. The session that the call's lines name.
        6. The ledger that stops at the shared calls, over one that goes on from them, as a fork does.

        A call that its own transcript flags as copied makes no claim at all.
        """
        calls, last_key = self.calls, self.last_keys[claimant]
        ends_within_another = any(last_key in calls[other] for other in claimants if other != claimant)
        return (
            self.read_as_session[claimant],
            self.launched_by_copy[claimant],
            hash_of(key) in self.given_up[claimant],
            self.infos[claimant].parent_id is not None,
            calls[claimant][key].borrowed,
            not ends_within_another,
            len(calls[claimant]) if ends_within_another else 0,
        )
