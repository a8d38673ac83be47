"""What the monitor keeps of one ledger's steps. It can be saved, copied and extended."""

from collections.abc import Container, Iterable

from msgspec import Struct, field
from msgspec.structs import replace

from ctxwatch.economics import receipts
from ctxwatch.economics.heavy import Inventory
from ctxwatch.economics.loops import Firings
from ctxwatch.economics.meter import Meter
from ctxwatch.economics.startup import carrying_usd
from ctxwatch.economics.step import Spend, Step
from ctxwatch.economics.terms import Terms
from ctxwatch.economics.trace import RecentSpending, Trace
from ctxwatch.ledger.call import Call, Role
from ctxwatch.snapshot import Miss


class Thread(Struct):
    meter: Meter = field(default_factory=Meter)
    spend: dict[Role, Spend] = {}
    unpriced: frozenset[str] = frozenset()
    client_priced: frozenset[str] = frozenset()
    misses: list[Miss] = []
    recent: RecentSpending = field(default_factory=RecentSpending)
    trace: Trace = field(default_factory=Trace)
    inventory: Inventory = field(default_factory=Inventory)
    firings: Firings = field(default_factory=Firings)
    largest_on_model: int = 0
    context_before_prompt: int = 0
    on_model_since: float = 0.0
    last_compaction: Call | None = None
    compaction_calls: tuple[tuple[float, float], ...] = ()  # the time and cost of each
    aftermaths: list[receipts.Aftermath] = []
    startup_usd: float = 0.0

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
            aftermaths=receipts.copied(self.aftermaths),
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
            if call.model in terms.learnt and not terms.as_model:
                self.client_priced |= {call.model}
            if not step.priced:
                self.unpriced |= {call.model}
            elif step.own and not call.untimed:
                self.recent.add(call.at, step.total)
            if call.role == "compaction":
                self.last_compaction = call
                self.compaction_calls += ((call.at, step.total),) * step.priced
            if step.cycle:
                if last is None or last.model != call.model:
                    self.largest_on_model, self.on_model_since = 0, call.at
                self.largest_on_model = max(call.context, self.largest_on_model)
                self._follow(step)
                receipts.follow(self.aftermaths, step, last, self.trace.latest.call, terms)
                last = call

    def _follow(self, step: Step) -> None:
        self.trace.add(step)
        self.startup_usd += carrying_usd(step, self.meter.first_context)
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
