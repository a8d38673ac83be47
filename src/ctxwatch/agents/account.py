"""Adds up the costs that a client itself recorded for its calls, as pi and OpenCode do."""

from ctxwatch.ledger.call import Call
from ctxwatch.ledger.ledger import ClientTotal, LedgerInfo

_MAX_USD = 1e6
_NOTHING = ClientTotal(0, 0, 0, 0, 0, 0)


def account_for(info: LedgerInfo, call: Call, usd: object, provider: str) -> None:
    """Add a call's provider and recorded cost to its ledger's client totals.

    A cost of $0 is left out: a client writes that for a plan, and for a model whose price it lacks.
    So is one that cannot be true: pi prices a router's models at minus a dollar a token.
    """
    if provider and info.providers.get(call.model) != provider:
        info.providers = info.providers | {call.model: provider}
    if isinstance(usd, int | float) and 0 < usd <= _MAX_USD and not call.copied:
        known = info.client_totals.get(call.model, _NOTHING)
        total = ClientTotal(
            known.usd + usd,
            known.input + call.input,
            known.write + call.write,
            known.write_1h + call.write_1h,
            known.read + call.read,
            known.output + call.output,
        )
        info.client_totals = info.client_totals | {call.model: total}  # manifests share the old dict
