"""Cuts a thread's steps into turns: what came in, and the calls up to the next such thing."""

from typing import Literal

from msgspec import Struct

from ctxwatch.economics.step import Step
from ctxwatch.ledger.call import Call, Opener
from ctxwatch.safe_text import clean

BeganBy = Opener | Literal["unknown"]


class Turn(Struct, array_like=True, gc=False):
    """A turn's selected calls, with those of the subagents that it launched."""

    at: float  # when its first request left
    replied_at: float
    began_by: BeganBy
    label: str  # its first words, unless the transcript is gone
    context_tokens: int  # at its first call
    calls: int = 0
    priced_calls: int = 0
    usd: float = 0.0
    # The rest is about the main thread alone.
    carried_usd: float = 0.0  # for the content of earlier turns, other than the start-up context
    main_calls: int = 0
    main_usd: float = 0.0
    largest_context: int = 0
    is_guessed: bool = False  # it may hold several turns, which the history could not tell apart

    @classmethod
    def opened_by(cls, call: Call, began_by: BeganBy) -> "Turn":
        return cls(call.started, call.at, began_by, clean(call.words), call.context)

    def charge(self, step: Step) -> None:
        self.calls += 1
        if step.priced:
            self.priced_calls += 1
            self.usd += step.total


class Turns(Struct):
    """The turns of a main thread so far."""

    turns: list[Turn] = []
    carried_tokens: float = 0.0  # the tokens above the start-up context that are from earlier turns
    last: Call | None = None
    has_openers: bool = False  # some call has said that it opens a turn, as none that 0.2.0 stored does

    def follow(self, step: Step, startup: int, is_counted: bool) -> None:
        """Take a step of the thread, whose first `startup` tokens are the start-up context."""
        call, last = step.call, self.last
        above = call.context - startup
        if began_by := self._opener_of(call):
            self.turns.append(Turn.opened_by(call, began_by))
            self.turns[-1].is_guessed = not call.opens and began_by != "unknown"
            self.carried_tokens = (
                max(0, min(call.context, last.context + last.output) - startup) if last else 0
            )
        elif last and call.context < last.context:
            self.carried_tokens *= above / (last.context - startup)
        self.last, turn = call, self.turns[-1]
        if not is_counted:
            return
        turn.charge(step)
        turn.main_calls += 1
        turn.largest_context = max(turn.largest_context, call.context)
        if step.priced:
            turn.main_usd += step.total
            turn.carried_usd += step.for_keeping(startup + int(self.carried_tokens)) - step.for_keeping(
                startup
            )

    def charge_side_call(self, step: Step) -> None:
        """Take a call that is not the thread's own, such as a compaction's."""
        if self.last is None:
            self.turns.append(Turn.opened_by(step.call, "unknown"))
        self.turns[-1].charge(step)

    def _opener_of(self, call: Call) -> BeganBy:
        if call.opens:
            self.has_openers = True
            return call.opens
        if not self.has_openers and call.trigger in ("prompt", "wakeup"):
            return call.trigger
        return "" if self.last else "unknown"
