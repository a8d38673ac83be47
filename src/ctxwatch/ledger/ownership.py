"""Forks and subagents copy calls. This decides, once for every figure, which ledger pays for each."""

import math
from collections.abc import Mapping, Sequence

from msgspec import Struct

from ctxwatch.ledger.call_log import hash_of, split_hashes
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.ledger.succession import parent_ids

Copies = dict[str, bool]
"""The unmarked calls that another ledger owns, by key, each with whether more than the path decided it."""


class CopiedStart(Struct, frozen=True):
    """A session that opens with another's calls. The subagents that those launched are copies too."""

    ends_at: float
    is_firm: bool  # more than the path decided it


def copied_start(ledger: Ledger, copies: Copies) -> CopiedStart | None:
    """Find where the copied calls that open a ledger end, or return None if it opens with its own."""
    verdicts, ends_at = [], math.inf
    for call in ledger.calls:
        if not call.copied and call.key not in copies:
            ends_at = call.at
            break
        verdicts.append(call.copied or copies[call.key])
    return CopiedStart(ends_at, all(verdicts)) if verdicts else None


def copies_in(
    ledger: Ledger,
    overlapping: Sequence[Ledger],
    known_copies: Mapping[str, bytes],
    copied_subagents: Mapping[str, bool],
) -> Copies:
    """Decide which of a ledger's calls its rivals own. Both mappings are by ledger.

    `known_copies` has the hashes of the calls that it was found not to own before. That stands, though
    the evidence for it may not: the owner can be resumed, or forgotten. `copied_subagents` has those that
    began within their parent's `CopiedStart`, and whether that is firm.
    """
    ledgers = [ledger, *(rival for rival in overlapping if rival.info.agent == ledger.info.agent)]
    infos = [claimant.info for claimant in ledgers]
    calls = [{call.key: call for call in claimant.calls} for claimant in ledgers]
    last_keys = [next(reversed(held), "") for held in calls]
    given_up = [set(split_hashes(known_copies.get(info.key, b""))) for info in infos]
    launched_by_copy = [info.key in copied_subagents for info in infos]
    subagents = parent_ids(infos)
    read_as_session = [info.key in subagents for info in infos]

    def weakness(claimant: int, key: str, claimants: list[int]) -> tuple[int, ...]:
        """Rank a ledger's claim to a call: the lowest owns it.

        docs/reference/architecture.md gives the rules in words.
        """
        stops = any(last_keys[claimant] in calls[other] for other in claimants if other != claimant)
        return (
            read_as_session[claimant],
            launched_by_copy[claimant],
            hash_of(key) in given_up[claimant],
            infos[claimant].parent_id is not None,
            calls[claimant][key].borrowed,
            not stops,
            len(calls[claimant]) if stops else 0,
        )

    copies = {key: True for key in calls[0] if hash_of(key) in given_up[0]} if given_up[0] else {}
    for key in {key for held in calls[1:] for key in calls[0].keys() & held.keys()}:
        claimants = [number for number, held in enumerate(calls) if key in held and not held[key].copied]
        if 0 in claimants and len(claimants) > 1:
            claims = {number: weakness(number, key, claimants) for number in claimants}
            owner = min(claimants, key=lambda number: (claims[number], infos[number].path, infos[number].key))
            if owner == 0:
                copies.pop(key, None)
            elif launched_by_copy[0] and not launched_by_copy[owner]:
                copies[key] = copied_subagents[infos[0].key]
            else:
                copies[key] = claims[owner] != claims[0]
    return copies
