"""The running totals of one live session or subagent, which each new call extends."""

from collections.abc import Container, Iterable
from typing import Self

from msgspec import Struct, field
from msgspec.structs import replace

from ctxwatch.economics.meter import Meter
from ctxwatch.economics.pricing import Pricing
from ctxwatch.economics.step import Step
from ctxwatch.economics.tally import Tally
from ctxwatch.economics.trace import RecentSpending, Trace
from ctxwatch.ledger.call import Call


class CallsOnModel(Struct, array_like=True, gc=False):
    """How large a conversation has grown since it last changed model.

    The model's context window must be at least that large.
    """

    model: str = ""
    began_at: float = 0.0
    largest: int = 0
    survived: int = 0  # the largest context that another call followed, with no compaction between


class Thread(Struct):
    """The running totals of one live conversation, a session's own or a subagent's. Not an OS thread.

    It has the `Meter` that prices the next call, the `Tally` that reports use too, and what only a live view
    needs, such as the cost curve and the recent spending.
    """

    meter: Meter = field(default_factory=Meter)
    tally: Tally = field(default_factory=Tally)
    unpriced: frozenset[str] = frozenset()  # copies included, since a cycle's figures rest on them too
    recent: RecentSpending = field(default_factory=RecentSpending)
    trace: Trace = field(default_factory=Trace)
    on_model: CallsOnModel = field(default_factory=CallsOnModel)
    context_before_prompt: int = 0

    def copy(self) -> Self:
        return replace(
            self,
            meter=self.meter.copy(),
            tally=self.tally.copy(),
            recent=self.recent.copy(),
            trace=self.trace.copy(),
            on_model=replace(self.on_model),
        )

    def extend(self, calls: Iterable[Call], pricing: Pricing, copies: Container[str]) -> None:
        steps, _ = self.tally.add(calls, self.meter, pricing, copies)
        for step in steps:
            if not step.priced:
                self.unpriced |= {step.call.model}
            elif step.own and not step.call.untimed:
                self.recent.add(step.call.at, step.total)
            if step.cycle:
                self._follow(step)

    def _follow(self, step: Step) -> None:
        call, previous, on_model = step.call, step.previous, self.on_model
        if on_model.model != call.model:
            on_model = self.on_model = CallsOnModel(call.model, call.at)
        elif previous:
            on_model.survived = max(on_model.survived, previous.context)
        on_model.largest = max(on_model.largest, call.context)
        self.trace.add(step)
        if previous is None:
            self.context_before_prompt = 0
        elif call.trigger == "prompt":
            self.context_before_prompt = previous.context + previous.output
