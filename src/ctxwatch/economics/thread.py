"""The fold over one file's calls. It can be saved, copied and extended a call at a time."""

from copy import copy

from msgspec import Struct, field
from msgspec.structs import replace

from ctxwatch.economics.charge import Charge, Spend
from ctxwatch.economics.heavy import Inventory
from ctxwatch.economics.loops import Firings
from ctxwatch.economics.meter import Meter
from ctxwatch.economics.terms import Terms
from ctxwatch.economics.trace import RecentSpending, Trace
from ctxwatch.ledger.call import Call, Role
from ctxwatch.snapshot import Miss


class Thread(Struct):
    folded: int = 0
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
            spend={role: copy(spend) for role, spend in self.spend.items()},
            misses=list(self.misses),
            recent=self.recent.copy(),
            trace=self.trace.copy(),
            inventory=self.inventory.copy(),
            firings=self.firings.copy(),
        )

    def spent(self, role: Role) -> Spend:
        return self.spend.get(role) or Spend()

    def add(self, call: Call, terms: Terms, paid_elsewhere: bool = False) -> None:
        last = self.meter.last
        step = self.meter.step(call, terms)
        self.folded += 1
        if not step.charge.priced:
            self.unpriced |= {call.model}
        is_own = not call.copied and not paid_elsewhere
        if is_own:
            self._pay(step.charge)
        if call.role == "compaction":
            self.last_compaction = call
        if step.cycle is None:
            return

        same_model = last is not None and last.model == call.model
        self.largest_on_model = max(call.context, self.largest_on_model if same_model else 0)
        self.trace.add(step.charge, step.cycle.floor, is_own)
        if step.miss:
            self.misses.append(step.miss)
        if step.previous is None:
            self.inventory, self.context_before_prompt = Inventory(), 0
        else:
            self.inventory.add(step, step.previous)
            if call.trigger == "prompt":
                self.context_before_prompt = step.previous.context + step.previous.output
        if call.trigger == "wakeup" or self.firings.under_way:
            self.firings.add(step, step.charge.rates.write(self.meter.written_ttl))

    def _pay(self, charge: Charge) -> None:
        role = charge.call.role
        if role not in self.spend:
            self.spend[role] = Spend()
        self.spend[role].add(charge)
        if charge.priced:
            self.recent.add(charge.call.at, charge.total)
