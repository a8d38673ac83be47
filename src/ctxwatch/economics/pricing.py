"""The prices and settings under which calls are priced, and the thresholds for advice and alerts."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.economics.step import Step
from ctxwatch.ledger.call import Call
from ctxwatch.ledger.ledger import ClientTotal, LedgerInfo
from ctxwatch.prices.book import PriceBook
from ctxwatch.prices.model import DatedRates, ModelPrice, Rates
from ctxwatch.prices.names import canonical


class Pricing(Struct, frozen=True):
    """Everything besides the calls that a ledger's cost depends on. Any change reprices the ledger."""

    book: PriceBook
    as_model: str | None = None
    floor: int | None = None
    learnt: dict[str, float] = {}  # input prices for models that the book lacks, from the client's totals
    cleared_tokens: int = 0  # the context of the session that was cleared to start this one
    # Where the client would compact by default, given a call, its context and `Cycle.survived`.
    default_limit: Callable[[Call, int, int], int | None] = lambda *_: None
    other_inputs: str = ""  # the time zone, and all that `default_limit` was made from
    routed: dict[str, str] = {}  # the book's name for a model whose provider charges otherwise

    @property
    def fingerprint(self) -> str:
        prices = (
            f"{self.book.fingerprint}:{self.as_model}:{sorted(self.learnt.items())}:{sorted(self.routed)}"
        )
        return f"{prices}:{self.floor}:{self.cleared_tokens}:{self.other_inputs}"

    @property
    def client_priced(self) -> list[str]:
        """The models that are priced from the client's own totals."""
        return [] if self.as_model else sorted(self.learnt)

    def price_of(self, model: str) -> ModelPrice | None:
        return self.book.find(self.as_model) if self.as_model else self.own_price(model)

    def price_for(self, call: Call) -> ModelPrice | None:
        """Return the price of a request like `call`: its model's, at its speed, tier and region.

        Under `as_model`, a tier that the new model is not sold on is left behind.
        """
        if (price := self.price_of(call.model)) is None:
            return None
        served = price.served(call.fast, call.tier, call.us_only)
        return price.served(us_only=call.us_only) if served is None and self.as_model else served

    def own_price(self, model: str) -> ModelPrice | None:
        if model in self.learnt:
            return ModelPrice((DatedRates(Rates.assumed(self.learnt[model])),))
        return self.book.find(self.routed.get(model, model))

    def restate(self, call: Call, has_written: bool) -> Call:
        """Return the call's tokens as `as_model` would bill them. Reads stay reads."""
        target, source = self.price_of(call.model), self.book.find(call.model)
        source_bills_writes = source.bills_writes if source else has_written or call.write > 0
        if target is None or target.bills_writes == source_bills_writes:
            return call
        if target.bills_writes:
            return replace(call, input=0, write=call.input + call.write, write_1h=0)
        return replace(call, input=call.input + call.write, write=0, write_1h=0)


def learnt_input_price(model: str, info: LedgerInfo) -> float | None:
    """Infer a model's input price from the total cost that the client recorded, at the usual ratios."""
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
