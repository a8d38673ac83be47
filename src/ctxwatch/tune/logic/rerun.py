"""Prices one ledger's calls again under a scenario, which can mix several levers, and gives the saving."""

from math import inf
from typing import NamedTuple

from msgspec.structs import replace

from ctxwatch.economics.pricing import Pricing
from ctxwatch.economics.runs import starts_of
from ctxwatch.economics.step import Step
from ctxwatch.ledger.call import ONE_HOUR, Call
from ctxwatch.levers.compactions import AssumedCompaction, RecordedCycles, Simulated, rerun_result
from ctxwatch.levers.lifetime import has_choice, newly_written
from ctxwatch.levers.scenario import RerunResult, Scenario, Switch
from ctxwatch.past.cold_prompts import cold_prompts
from ctxwatch.past.summary import PricedLedger
from ctxwatch.prices.names import undated


class _Billed(NamedTuple):
    usd: float  # before any restart is added
    cycles: RecordedCycles


def rerun(priced: PricedLedger, scenario: Scenario) -> RerunResult:
    """Restate each call as the scenario would have billed it, and add its restarts to those calls."""
    typical = cautious = _billed(priced, scenario, cautiously=False)
    if any(scenario.trimmed) or any(switch.cautious_growth != 1 for switch in scenario.switches):
        cautious = _billed(priced, scenario, cautiously=True)
    as_it_was = _billed(priced, Scenario(limit=scenario.limit), cautiously=False)

    def outcome(billed: _Billed, cautiously: bool) -> Simulated:
        before = as_it_was.cycles.simulate(
            scenario.limit or inf, AssumedCompaction.assumed(priced.first_context, cautiously)
        )
        restart = AssumedCompaction.assumed(priced.first_context - scenario.trimmed[cautiously], cautiously)
        after = billed.cycles.simulate(scenario.threshold or scenario.limit or inf, restart)
        return after._replace(saves_usd=(as_it_was.usd - before.saves_usd) - (billed.usd - after.saves_usd))

    return rerun_result(outcome(typical, cautiously=False), outcome(cautious, cautiously=True))


def _billed(priced: PricedLedger, scenario: Scenario, cautiously: bool) -> _Billed:
    steps, least, held = _restated(priced, scenario, cautiously), scenario.cold_usd, {}
    if least is not None:
        prompts = cold_prompts(steps, starts_of(priced.ledger, has_transcript=False), priced.pricing)
        held = {key: prompt for key, prompt in prompts.items() if prompt.stake_usd >= least}
    restarts = held or scenario.threshold or scenario.limit
    cycles = RecordedCycles(steps if restarts else (), priced.pricing, held, least or 0)
    return _Billed(sum([step.total for step in steps if step.priced]), cycles)


def _restated(priced: PricedLedger, scenario: Scenario, cautiously: bool) -> list[Step]:
    """Return the steps as they would have been under the scenario's lifetime, start-up size and models."""
    pricing, seconds, trimmed = priced.pricing, scenario.lifetime, scenario.trimmed[cautiously]
    if not (seconds or trimmed or scenario.switches):
        return priced.steps
    by_name = {switch.model: switch for switch in scenario.switches}
    switches = {model: by_name.get(undated(model)) for model in {step.call.model for step in priced.steps}}
    steps: list[Step] = []
    last: Call | None = None
    for step in priced.steps:
        call, floor, ttl, lifetime = step.call, step.floor, step.ttl, step.lifetime
        if seconds and has_choice(step):
            call, ttl, lifetime = _on_lifetime(step, seconds), seconds, seconds
        if trimmed and step.cycle:
            call, floor = _trimmed(call, trimmed, priced.first_context), floor - trimmed
        if (switch := switches[call.model]) and call.at >= switch.since:
            growth = switch.cautious_growth if cautiously else 1
            call, floor = _switched(call, switch, growth, pricing), round(floor * growth)
        price = pricing.price_for(call)
        rates = price.rates(call.at, call.context) if price else step.rates
        new = Step.of(call, rates, step.priced, step.own)
        if step.cycle:
            new.cycle, new.floor, new.ttl, new.lifetime = step.cycle, floor, ttl, lifetime
            follows_last = last and step.previous and last.key == step.previous.key
            new.previous, last = last if follows_last else step.previous, call
        steps.append(new)
    return steps


def _on_lifetime(step: Step, seconds: int) -> Call:
    call, moved = step.call, newly_written(step, seconds)
    write = call.write + moved
    return replace(call, read=call.read - moved, write=write, write_1h=write if seconds == ONE_HOUR else 0)


def _trimmed(call: Call, tokens: int, first_context: int) -> Call:
    """Take tokens out of the start-up context. They were read from the cache as far as the rest of it was."""
    start_up = min(first_context, call.context)
    share = tokens / first_context
    read = round(share * min(call.read, start_up))
    uncached = call.input + call.write
    kept = 1 - (share * start_up - read) / uncached if uncached else 1
    return _resized(call, call.read - read, min(1, kept), call.output)


def _switched(call: Call, switch: Switch, growth: float, pricing: Pricing) -> Call:
    call = replace(replace(pricing, as_model=switch.to).restate(call, has_written=False), model=switch.to)
    return (
        call
        if growth == 1
        else _resized(call, round(call.read * growth), growth, round(call.output * growth))
    )


def _resized(call: Call, read: int, uncached_factor: float, output: int) -> Call:
    plain, write = round(call.input * uncached_factor), round(call.write * uncached_factor)
    billed = call.input + call.write + call.read
    return replace(
        call,
        input=plain,
        write=write,
        write_1h=round(call.write_1h * uncached_factor),
        read=read,
        output=output,
        # A request that ran the model several times is billed for more than its context.
        context=round(call.context * (plain + write + read) / billed) if billed else call.context,
    )
