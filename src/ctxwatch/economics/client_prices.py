"""A price for a model that the table lacks, from what the client itself charged."""

from ctxwatch.economics.step import Step
from ctxwatch.ledger.call import Call
from ctxwatch.ledger.ledger import ClientTotal, LedgerInfo
from ctxwatch.prices.model import Rates
from ctxwatch.prices.names import canonical


def learnt_input_price(model: str, info: LedgerInfo) -> float | None:
    """Return the input price at which the usual ratios give the client's total."""
    name = canonical(model)
    totals = [
        total for other, total in info.client_totals.items() if total.is_vouched and canonical(other) == name
    ]
    usd, units = sum(total.usd for total in totals), sum(map(_in_input_tokens, totals))
    return usd / units if usd and units else None


def _in_input_tokens(total: ClientTotal) -> float:
    call = Call(
        "", 0, 0, "", total.input, total.write, min(total.write, total.write_1h), total.read, total.output, 0
    )
    return Step.of(call, Rates.assumed(1), priced=False, own=False).total
