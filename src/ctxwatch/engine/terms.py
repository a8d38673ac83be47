"""The terms on which one ledger is priced: the user's settings, and what other ledgers have shown."""

import time
from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace

from ctxwatch.agents.agent import Agent
from ctxwatch.agents.registry import AGENTS
from ctxwatch.economics.client_prices import learnt_input_price
from ctxwatch.economics.limit import limit_of, window_of
from ctxwatch.economics.terms import Terms
from ctxwatch.engine.books import Books
from ctxwatch.ledger.call import Call
from ctxwatch.ledger.ledger import Heading
from ctxwatch.prices.book import PriceBook
from ctxwatch.settings.settings import Settings


def terms_of(key: str, books: Books, settings: Settings) -> Terms:
    heading, cleared = books.headings[key], books.predecessors.get(key)
    terms = terms_alone(heading, books.models(key), books.window(key), settings)
    if unpriced := [model for model in books.models(key) if not terms.own_price(model)]:
        parent = books.headings.get(f"{heading.agent}:{heading.parent_id}")
        terms = replace(
            terms, learnt=terms.learnt | _learnt(unpriced, [*filter(None, [parent]), *books.totalled()])
        )
    if cleared is None:
        return terms
    _, context = min(
        books.headings[cleared].closings, key=lambda closing: abs(closing[0] - heading.cleared_at)
    )
    return replace(terms, cleared_tokens=context)


def terms_alone(heading: Heading, models: Iterable[str], window: int | None, settings: Settings) -> Terms:
    """As if there were no other ledger. `window` is the model's, if the client states it."""
    return replace(
        settings.terms_for(heading.cwd),
        learnt=_learnt([model for model in models if not settings.book.find(model)], [heading]),
        default_limit=partial(
            _default_limit, AGENTS[heading.agent], settings.book, window, (heading.versions or [""])[-1]
        ),
        time_zone=f"{time.tzname}:{time.timezone}:{time.altzone}",
    )


def _learnt(models: list[str], teachers: list[Heading]) -> dict[str, float]:
    """From the first of `teachers` whose client priced the model."""
    found = {
        model: next(filter(None, (learnt_input_price(model, one) for one in teachers)), 0) for model in models
    }
    return {model: price for model, price in found.items() if price}


def _default_limit(
    agent: Agent, book: PriceBook, stated: int | None, version: str, call: Call, context: int, survived: int
) -> int | None:
    """Without the user's settings, so that a receipt shows what they gained and never changes."""
    window = stated or window_of(call.model, context, book)
    return limit_of(agent.default_limits(call.model, window, version) if window else [], survived, window)
