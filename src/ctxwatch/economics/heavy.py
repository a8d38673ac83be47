"""What each tool result, file and prompt has cost to carry in the current cycle."""

from heapq import nlargest

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.economics.step import Step
from ctxwatch.ledger.call import Call, ItemKind
from ctxwatch.snapshot import Heavy
from ctxwatch.text import clean

SHOWN = 8
_FLAGGED_SHOWN = 4
_LEAST_TOKENS = 50
_MAX_GROUPS = 512  # past this the lighter half is dropped, so that a call's cost in time stays flat
_REWINDABLE = 256


class _Group(Struct, frozen=True, array_like=True, gc=False):
    kind: ItemKind
    label: str
    tokens: float = 0.0
    rent_before: float = 0.0  # what these tokens would have paid had they been there from the start
    times: int = 0
    near_limit: bool = False


class Inventory(Struct):
    """The items in the current cycle's context, with their rent, kept without visiting each at every call.

    `carry_price` is what one token would have paid by now, had it been there since the cycle began. A group's
    rent is its tokens at that price, less the part that had built up before they arrived.
    """

    carry_price: float = 0.0
    groups: dict[str, _Group] = {}
    arrivals: list[tuple[int, str, float]] = []  # the context each one came on top of, its group, its tokens

    def copy(self) -> "Inventory":
        return Inventory(self.carry_price, dict(self.groups), list(self.arrivals))

    def add(self, step: Step, previous: Call) -> None:
        call = step.call
        if call.context < previous.context and not step.miss:
            self._rewind_to(call.context)
        if step.priced and step.own:
            self.carry_price += carry_price(step, previous)
        arrived = call.context - previous.context - previous.output
        characters = sum(item.characters for item in call.items)
        if arrived <= 0 or not characters:
            return
        for item in call.items:
            key, tokens = f"{item.kind}:{item.label}", arrived * item.characters / characters
            self.groups.setdefault(key, _Group(item.kind, item.label))
            self._change(key, tokens, 1, item.near_limit)
            self.arrivals.append((previous.context, key, tokens))
        del self.arrivals[:-_REWINDABLE]
        if len(self.groups) > _MAX_GROUPS:
            self.groups = dict(
                nlargest(_MAX_GROUPS // 2, self.groups.items(), key=lambda entry: entry[1].tokens)
            )

    def heaviest(self, priced: bool, cwd: str) -> tuple[Heavy, ...]:
        """Return the costliest items, then any others that the user could have avoided."""
        present = (group for group in self.groups.values() if group.tokens >= _LEAST_TOKENS)
        ranked = sorted(present, key=lambda group: (-round(self._rent(group), 9), -group.tokens))
        flagged = [
            group
            for group in ranked[SHOWN:]
            if group.near_limit or (group.kind == "file" and group.times > 1)
        ]
        return tuple(
            Heavy(
                group.kind,
                clean(group.label.replace(f"{cwd}/", "") if cwd else group.label),
                round(group.tokens),
                self._rent(group) if priced else None,
                group.times,
                group.near_limit,
            )
            for group in ranked[:SHOWN] + flagged[:_FLAGGED_SHOWN]
        )

    def _rent(self, group: _Group) -> float:
        return max(0.0, group.tokens * self.carry_price - group.rent_before)

    def _change(self, key: str, tokens: float, times: int, near_limit: bool = False) -> None:
        group = self.groups[key]
        self.groups[key] = replace(
            group,
            tokens=group.tokens + tokens,
            rent_before=group.rent_before + tokens * self.carry_price,
            times=group.times + times,
            near_limit=group.near_limit or near_limit,
        )

    def _rewind_to(self, context: int) -> None:
        while self.arrivals and self.arrivals[-1][0] + self.arrivals[-1][2] / 2 > context:
            _, key, tokens = self.arrivals.pop()
            if key in self.groups:
                self._change(key, -tokens, -1)


def carry_price(step: Step, previous: Call) -> float:
    """Return what a call paid for each token above the floor, or for each old token if none is above it."""
    kept = min(previous.context, step.call.context)
    if step.rent:
        return step.rent / (kept - step.floor)
    return step.for_keeping(kept) / kept
