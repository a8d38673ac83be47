"""What the monitor keeps of one ledger's steps. It can be saved, copied and extended."""

from collections.abc import Container, Iterable

from msgspec import Struct, field
from msgspec.structs import replace

from ctxwatch.economics.heavy import Inventory
from ctxwatch.economics.loops import Firings
from ctxwatch.economics.meter import Meter
from ctxwatch.economics.step import Spend, Step
from ctxwatch.economics.terms import Terms
from ctxwatch.economics.trace import RecentSpending, Trace
from ctxwatch.ledger.call import Call, Role
from ctxwatch.snapshot import Miss


class Thread(Struct):
    meter: Meter = field(default_factory=Meter)
    spend: dict[Role, Spend] = {}
    unpriced: frozenset[str] = frozenset()
    misses: list[Miss] = []
    recent: RecentSpending = field(default_factory=RecentSpending)
    trace: Trace = field(default_factory=Trace)
    inventory: Inventory = field(default_factory=Inventory)
    firings: Firings = field(default_factory=Firings)
    largest_on_model: int = 0
    context_before_prompt: int = 0
    last_compaction: Call | None = None

    def copy(self) -> "Thread":
        return replace(
            self,
            meter=self.meter.copy(),
            spend=dict(self.spend),
            misses=list(self.misses),
            recent=self.recent.copy(),
            trace=self.trace.copy(),
            inventory=self.inventory.copy(),
            firings=self.firings.copy(),
        )

    def spent(self, role: Role) -> Spend:
        return self.spend.get(role) or Spend()

    def extend(self, calls: Iterable[Call], terms: Terms, copies: Container[str]) -> None:
        last = self.meter.last
        steps = self.meter.steps(calls, terms, copies)
        for role in {step.call.role for step in steps}:
            own = [step for step in steps if step.own and step.call.role == role]
            self.spend[role] = Spend.total((self.spent(role), Spend.of(own)))
        for step in steps:
            call = step.call
            if not step.priced:
                self.unpriced |= {call.model}
            elif step.own and not call.untimed:
                self.recent.add(call.at, step.total)
            if call.role == "compaction":
                self.last_compaction = call
            if step.cycle:
                same_model = last is not None and last.model == call.model
                self.largest_on_model = max(call.context, self.largest_on_model if same_model else 0)
                self._follow(step)
                last = call

    def _follow(self, step: Step) -> None:
        self.trace.add(step)
        if step.miss:
            self.misses.append(step.miss)
        if step.previous is None:
            self.inventory, self.context_before_prompt = Inventory(), 0
        else:
            self.inventory.add(step, step.previous)
            if step.call.trigger == "prompt":
                self.context_before_prompt = step.previous.context + step.previous.output
        if step.call.trigger == "wakeup" or self.firings.under_way:
            self.firings.add(step)
