"""Tracks what a context is made of, as a stack of layers from the oldest up, and what each layer has cost.

1. A cycle opens with the session's first context, or as much of it as fits. The rest is summaries.
2. When the context grows, the last output takes its own count, and what arrived since shares the rest by
   length. If the output's count was never finished, all share by length. `economics/content.py` does this.
3. When the context shrinks and is still cached, as after a rewind, the newest layers go. Otherwise all layers
   above the start-up context shrink alike.
4. A call pays the read price for its oldest cached tokens, and its mean uncached price for the rest. Its
   output is charged to what it wrote. A fork's copied calls shape the stack, and cost nothing.
"""

from heapq import nlargest

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.economics.content import SUMMARIES, Place, Share, growth_shares, output_shares
from ctxwatch.economics.misses import is_loss
from ctxwatch.economics.step import Step
from ctxwatch.ledger.call import Call, Item

_LEAST_TOKENS = 1e-6  # less is a rounding error


class Layer(Struct, array_like=True, frozen=True, gc=False):
    """The tokens of a context that have one origin, such as one tool result or one reply's text."""

    place: Place
    item: Item | None  # as in `Share`
    tokens: float
    offset_usd: float  # see `Stack.usd`
    arrival_usd: float = 0.0  # of its cost, what the call that first sent it paid
    times: int = 1  # more, once layers of the same item have been merged


class StackChange(Struct, frozen=True, gc=False):
    """The layers that one call added to a context, and the layers that it removed."""

    arrived: list[Layer]
    gone: list[Layer]  # they hold no tokens any more, so their cost is final


class Stack(Struct):
    """What entered a context after start-up, as layers such as one tool result, and what each has cost.

    `carry_price` is the running cost of one token that was there from the start, priced like the oldest
    layer. A layer costs its tokens times that, plus its own `offset_usd`, so a call has to update only the
    layers that the cache did not hold.
    """

    most_layers: int  # past this they are merged, so that the time to add a call stays flat
    startup: int = 0  # tokens
    context: int = 0
    carry_price: float = 0.0
    layers: list[Layer] = []
    written: list[Share] = []  # the latest output, which enters the context with the next call

    def copy(self) -> "Stack":
        return replace(self, layers=list(self.layers))

    def usd(self, layer: Layer) -> float:
        return layer.tokens * self.carry_price + layer.offset_usd

    def add(self, step: Step, is_paid: bool) -> StackChange:
        """Update the layers for the next step. Unless `is_paid`, the step changes them but adds no cost."""
        call, previous = step.call, step.previous
        shares: list[Share] = []
        gone: list[Layer] = []
        if len(self.layers) > self.most_layers:
            self._merge()
        if previous and call.context >= self.context:
            shares = growth_shares(call.context - self.context, previous, self.written, call)
        elif step.startup == self.startup and self._is_rewound(call):
            gone = self._drop_newest(self.context - call.context)
        elif previous and call.context > self.startup:
            self._shrink((call.context - self.startup) / (self.context - self.startup))
        else:
            gone, self.layers = [self._resized(layer, 0) for layer in self.layers], []
            self.startup, self.carry_price = step.startup, 0.0
            if call.context > self.startup:
                shares = [(SUMMARIES, call.context - self.startup, None)]
        self.context, self.written = call.context, output_shares(call)
        if is_paid:
            return StackChange(self._pay(step, shares), gone)
        self.layers += [Layer(place, item, size, -size * self.carry_price) for place, size, item in shares]
        return StackChange([], gone)

    def _is_rewound(self, call: Call) -> bool:
        """Tell a context that lost its end, and so is still cached, from one that was thinned or replaced."""
        return (
            0 < self.startup < call.context < self.context
            and not call.after_compaction
            and not is_loss(call.context - call.reused, call.context)
        )

    def _pay(self, step: Step, shares: list[Share]) -> list[Layer]:
        """Charge a step to the layers, put the new ones on top, and return those."""
        layers, uncached_price = self.layers, step.uncached_price
        is_cold = step.call.reused <= self.startup
        price = uncached_price if is_cold else step.rates.read
        uncached, extra = 0.0 if is_cold else self.context - step.call.reused, uncached_price - price
        self.carry_price += price
        arrived = []
        for place, tokens, item in reversed(shares):
            usd = tokens * price + max(0.0, min(tokens, uncached)) * extra
            arrived.append(Layer(place, item, tokens, usd - tokens * self.carry_price, usd))
            uncached -= tokens
        index = len(layers)
        while uncached > _LEAST_TOKENS and (index := index - 1) >= 0:
            layer = layers[index]
            layers[index] = replace(layer, offset_usd=layer.offset_usd + min(layer.tokens, uncached) * extra)
            uncached -= layer.tokens
        layers += reversed(arrived)
        return arrived

    def _drop_newest(self, tokens: float) -> list[Layer]:
        gone = []
        while self.layers and self.layers[-1].tokens <= tokens + _LEAST_TOKENS:
            tokens -= self.layers[-1].tokens
            gone.append(self._resized(self.layers.pop(), 0))
        if self.layers and tokens > 0:
            self.layers[-1] = self._resized(self.layers[-1], self.layers[-1].tokens - tokens)
        return gone

    def _shrink(self, share: float) -> None:
        self.layers = [self._resized(layer, layer.tokens * share) for layer in self.layers]

    def _resized(self, layer: Layer, tokens: float) -> Layer:
        """Return a layer with fewer tokens, and the same cost so far."""
        return replace(layer, tokens=tokens, offset_usd=self.usd(layer) - tokens * self.carry_price)

    def _merge(self) -> None:
        """Halve the stack. The newest layers stay apart, since those are the ones that a rewind drops."""
        kept = self.most_layers // 4
        older = merged(self.layers[:-kept])
        if len(older) > kept:  # the lightest lose their file or command
            heaviest = set(map(id, nlargest(kept, older, key=lambda layer: layer.tokens)))
            older = merged([layer if id(layer) in heaviest else _without_detail(layer) for layer in older])
        self.layers = older + self.layers[-kept:]


def merged(layers: list[Layer]) -> list[Layer]:
    """Merge the layers that have the same place and label, each where the first of them was."""
    found: dict[object, Layer] = {}
    for layer in layers:
        item = layer.item
        key = layer.place, item and (item.kind, item.label)
        known = found.get(key)
        found[key] = (
            layer
            if known is None
            else Layer(
                layer.place,
                item if item and item.near_limit else known.item,
                known.tokens + layer.tokens,
                known.offset_usd + layer.offset_usd,
                known.arrival_usd + layer.arrival_usd,
                known.times + layer.times,
            )
        )
    return list(found.values())


def _without_detail(layer: Layer) -> Layer:
    return replace(layer, place=layer.place[:2], item=None)
