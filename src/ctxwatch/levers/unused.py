"""The `unused` lever: drops the tools, skills, plugins and servers that requests list but never call.

On Claude Code 2.1.358, with a mock API that counts a token for four characters, the forecast was 7,247 tokens
and the first request shrank by 7,273.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping

import msgspec
from msgspec import Struct

from ctxwatch import figures
from ctxwatch.economics.days import DAY_SECONDS
from ctxwatch.economics.startup import tokens_per_character
from ctxwatch.ledger.call import CHARACTERS_PER_TOKEN
from ctxwatch.ledger.ledger import Offer
from ctxwatch.ledger.setting import Extra, Setting
from ctxwatch.levers.lever import InstalledClient, Lever, Proposal, Usage, total_of
from ctxwatch.levers.scenario import Effect, RerunResult, Scenario
from ctxwatch.past.sessions import PastSession
from ctxwatch.past.summary import PricedLedger

LEAST_SESSIONS, LEAST_DAYS = 20, 14  # in which something was listed, before it counts as unused
KINDS = ("tool", "skill", "plugin", "server")
_CURRENT_SECONDS = 7 * DAY_SECONDS
_decode_offers = msgspec.msgpack.Decoder(list[Offer]).decode


class SessionOffers(Struct, array_like=True, frozen=True, gc=False):
    """The tools and skills that one session listed at start-up, and what it paid to carry each token."""

    offers: bytes  # packed, since most sessions have the same, and each different one is unpacked once
    tokens_per_character: float
    token_usd: float

    def tokens(self, characters: int) -> tuple[int, int]:
        """Convert a count of characters to tokens: the typical estimate, then the cautious one."""
        scale = self.tokens_per_character
        return round(characters * scale), round(characters * min(scale, 1 / CHARACTERS_PER_TOKEN))


class Unused(Struct, frozen=True):
    """A tool, skill, plugin or server that the lever would drop."""

    kind: str
    name: str
    tokens: int  # in the latest session that listed it
    sessions: int


class UnusedProposal(Proposal, frozen=True, kw_only=True):
    """A proposal of what to leave out of the start-up context."""

    unused: tuple[Unused, ...]  # the largest first
    settings: tuple[Setting, ...]


class UnusedLever(Lever[SessionOffers, UnusedProposal]):
    """Prices main threads without the tools, skills, plugins and servers that were offered but never called.

    Each must have been offered in `LEAST_SESSIONS` sessions or more, over at least `LEAST_DAYS` days.
    """

    name = "unused"
    writes = "by name"  # it takes abilities away
    result = SessionOffers

    def measure(self, priced: PricedLedger) -> SessionOffers | None:
        offers = [offer for piece in priced.ledger.startup for offer in piece.sized]
        if not (offers and priced.first_context):
            return None
        return SessionOffers(
            zlib.compress(msgspec.msgpack.encode(offers), 1),
            tokens_per_character(priced.ledger, priced.first_context),
            priced.summary.startup_usd / priced.first_context,
        )

    def recommend(self, usage: Usage) -> UnusedProposal | None:
        results = sorted(self.results(usage.sessions), key=lambda result: result[0].info.first_at)
        if len(results) < LEAST_SESSIONS:
            return None
        listed = [(session, listing) for session, _, listing in results]
        offers = {
            packed: _decode_offers(zlib.decompress(packed)) for packed in {each.offers for _, each in listed}
        }
        extras = usage.client.unused_extras({offer for some in offers.values() for offer in some})
        sizes = {packed: _sizes(some, extras) for packed, some in offers.items()}
        droppable = _droppable(listed, sizes)
        freed = {packed: _freed(some, extras, droppable) for packed, some in offers.items()}
        effects = {}
        for _, key, listing in results:
            typical, cautious = trimmed = listing.tokens(freed[listing.offers])
            if typical:
                alone = RerunResult(typical * listing.token_usd, cautious * listing.token_usd)
                effects[key] = Effect(Scenario(trimmed=trimmed), alone)
        if not effects:
            return None
        effects |= usage.effects({key: each.scenario for key, each in effects.items() if key in usage.today})
        total = total_of(effects)
        unused = sorted(droppable.values(), key=lambda each: (-each.tokens, each.name))
        settings = {(extra.kind, extra.name): extra.setting for extra in extras.values()}
        return UnusedProposal(
            verdict="set",
            action=f"Drop {_counted(unused)} that you never use",
            gives_up=_gives_up({each.kind for each in unused}),
            saves_usd=total.saves_usd,
            saves_cautious_usd=total.saves_cautious_usd,
            effects=effects,
            startup_tokens=next(reversed(effects.values())).scenario.trimmed[0],
            unused=tuple(unused),
            settings=tuple(settings[each.kind, each.name] for each in unused),
        )

    def changes(self, proposal: UnusedProposal, client: InstalledClient) -> tuple[Setting, ...]:
        return proposal.settings


UNUSED = UnusedLever()
_Name = tuple[str, str]  # an extra's kind and name
_Listed = list[tuple[PastSession, SessionOffers]]  # in order of time


def _sizes(offers: Iterable[Offer], extras: Mapping[Offer, Extra]) -> Counter[_Name]:
    sizes = Counter[_Name]()
    for offer in offers:
        if extra := extras.get(offer):
            sizes[extra.kind, extra.name] += offer.characters
    return sizes


def _droppable(listed: _Listed, sizes: Mapping[bytes, Counter[_Name]]) -> dict[_Name, Unused]:
    """Pick the uncalled things that sessions still list, and have listed for long enough."""
    alike, times = defaultdict[bytes, list[float]](list), defaultdict[_Name, list[float]](list)
    for session, listing in listed:
        alike[listing.offers].append(session.info.first_at)
    for packed, began in alike.items():
        for name in sizes[packed]:
            times[name] += began
    current = {
        name: listing.tokens(size)[0]
        for listing in _current(listed)
        for name, size in sizes[listing.offers].items()
    }
    return {
        (kind, name): Unused(kind, name, tokens, len(began))
        for (kind, name), tokens in current.items()
        if len(began := times[kind, name]) >= LEAST_SESSIONS
        and max(began) - min(began) >= LEAST_DAYS * DAY_SECONDS
    }


def _current(listed: _Listed) -> list[SessionOffers]:
    """Return the latest listing of each folder in use, since each has its own skills and servers."""
    since = listed[-1][0].info.first_at - _CURRENT_SECONDS
    by_folder = {session.info.cwd: (session.info.first_at, listing) for session, listing in listed}
    return [listing for at, listing in sorted(by_folder.values(), key=lambda pair: pair[0]) if at >= since]


def _freed(offers: list[Offer], extras: Mapping[Offer, Extra], droppable: Container[_Name]) -> int:
    """Count the characters that dropping would take out of a request.

    A list of skills that is full spends the room that is freed on descriptions that it had left out.
    """
    gone = {
        offer for offer in offers if (extra := extras.get(offer)) and (extra.kind, extra.name) in droppable
    }
    skills = [offer for offer in offers if offer.kind == "skill"]
    described = [skill.characters for skill in skills if not skill.is_cut]
    waiting = sum(skill.is_cut and skill not in gone for skill in skills)
    refilled = waiting * sum(described) // len(described) if described else 0
    of_skills = sum(skill.characters for skill in skills if skill in gone)
    return sum(offer.characters for offer in offers if offer in gone) - min(of_skills, refilled)


def _counted(unused: Iterable[Unused]) -> str:
    counts = Counter(each.kind for each in unused)
    return figures.listed(
        [f"{counts[kind]} {kind}{'s' if counts[kind] > 1 else ''}" for kind in KINDS if counts[kind]]
    )


def _gives_up(kinds: Container[str]) -> str:
    skills = " You can still type a skill's command." if "skill" in kinds else ""
    return f"The model can no longer call them.{skills}"
