"""What each way forward costs now, saves for each later call, and when it has paid back."""

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.economics.terms import Terms
from ctxwatch.economics.thread import Thread
from ctxwatch.ledger.call import Call
from ctxwatch.prices.model import Rates
from ctxwatch.snapshot import Move, MoveName

DEFAULT_SUMMARY_TOKENS = 4_000


class Outlook(Struct, frozen=True):
    """The next request, before anything is decided."""

    context: int  # the last call's context and output
    floor: int
    summary: int
    first_edit_context: int
    last_turn: int  # the tokens since the last prompt
    growth: float
    output: float
    ttl: int
    rates: Rates
    floor_rates: Rates  # a small request can be in a cheaper tier
    priced: bool
    fast_rates: Rates | None
    other_model: str | None
    other_rates: Rates | None

    @property
    def warm_call(self) -> float:
        return self.context * self.rates.read

    @property
    def cold_call(self) -> float:
        return self.context * self.rates.write(self.ttl)

    def rebuild(self, tokens: int) -> float:
        return tokens * self.floor_rates.write(self.ttl)

    def steady_call(self, rates: Rates) -> float:
        return self.context * rates.read + self.growth * rates.write(self.ttl) + self.output * rates.output


def outlook(thread: Thread, last: Call, summary: int, terms: Terms, now: float) -> Outlook:
    meter, price = thread.meter, terms.price_of(last.model)
    cycle, context = meter.cycles[-1], last.context + last.output
    other_model = price.cheaper if price else None
    other = terms.book.find(other_model) if other_model else None
    offers_fast = price and price.fast and not last.fast
    return Outlook(
        context=context,
        floor=cycle.floor,
        summary=summary,
        first_edit_context=cycle.first_edit_context or 0,
        last_turn=max(0, context - max(thread.context_before_prompt, cycle.floor)),
        growth=cycle.mean_growth or 0,
        output=cycle.output / cycle.paying_calls if cycle.paying_calls else last.output,
        ttl=meter.written_ttl,
        rates=meter.rates(price, last, now, context),
        floor_rates=meter.rates(price, last, now, cycle.floor),
        priced=price is not None,
        fast_rates=price.rates(now, context, True, last.us_only) if price and offers_fast else None,
        other_model=other_model,
        other_rates=other.rates(now, context, us_only=last.us_only) if other else None,
    )


def moves(view: Outlook, cold: bool) -> tuple[Move, ...]:
    carry_on = view.cold_call if cold else view.warm_call
    found = [
        Move("continue", carry_on, 0.0),
        _clear(view, cold),
        _compact(view, carry_on),
        _rewind(view, cold),
    ]
    if view.other_rates:
        found.append(replace(_switch("model", view, view.other_rates, carry_on), model=view.other_model))
    if view.fast_rates:
        found.append(_switch("fast", view, view.fast_rates, carry_on))
    if view.priced:
        return tuple(found)
    return tuple(
        replace(m, cost_usd=None, saves_per_call_usd=None, saves_before_break_usd=None) for m in found
    )


def _clear(view: Outlook, cold: bool) -> Move:
    def saving(floor: int) -> float:
        return max(0, view.context - floor) * view.rates.read

    def payback(floor: int) -> float | None:
        return _payback(0 if cold else view.rebuild(floor), saving(floor))

    mid_task = payback(view.first_edit_context) if view.first_edit_context > view.floor else None
    return Move("clear", view.rebuild(view.floor), saving(view.floor), payback(view.floor), mid_task)


def _compact(view: Outlook, carry_on: float) -> Move:
    remains = view.floor + view.summary
    extra = view.summary * view.rates.output + view.rebuild(remains)
    saving = max(0, view.context - remains) * view.rates.read
    before_break = view.cold_call - view.warm_call if saving and carry_on < view.cold_call else None
    return Move(
        "compact", carry_on + extra, saving, _payback(extra, saving), saves_before_break_usd=before_break
    )


def _rewind(view: Outlook, cold: bool) -> Move:
    """Priced for going back to before the last prompt."""
    saving = view.last_turn * view.rates.read
    return Move(
        "rewind", view.cold_call if cold else 0.0, saving, _payback(0, saving), cut_tokens=view.last_turn
    )


def _switch(name: MoveName, view: Outlook, rates: Rates, carry_on: float) -> Move:
    cost = view.context * rates.write(view.ttl)
    saving = view.steady_call(view.rates) - view.steady_call(rates)
    return Move(name, cost, saving, _payback(cost - carry_on, saving))


def _payback(extra_cost: float, saving: float) -> float | None:
    return max(0.0, extra_cost) / saving if saving > 0 else None
