"""Searches a bill for findings: habits that cost enough to mention, and that a person can change.

To add a finding, name it in `FindingKind`, write a function that yields it, and list that function in
`_FINDERS`. mypy then asks for its words in `why/text/findings.py`.

A finding that needs a new sum gets a field in `why/logic/profile.py`, which `why/logic/bill.py` adds up. List
the finding in docs/reference/reports.md too.
"""

from collections.abc import Callable, Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.ledger.call import ItemKind
from ctxwatch.ledger.dialect import Dialect
from ctxwatch.safe_text import clean
from ctxwatch.why.logic.accounts import Origin, Subtotal, charge, subtotal_of
from ctxwatch.why.logic.bill import Bill
from ctxwatch.why.logic.profile import SUBAGENTS
from ctxwatch.why.logic.turns import Turn

MOST_FINDINGS = 5
_LEAST_SHARE, _LEAST_USD = 0.03, 0.25
_LEAST_ONCE_USD = 0.5  # what happened once is no habit, so it must cost more to be worth a mention
_LARGE_CONTEXT = 100_000
_LONG_TURN_CALLS, _LONG_TURN_CONTEXT = 100, 200_000
_COSTLY_TURN_USD = 2.0
_LEAST_CARRIED_SHARE = 0.25  # below this, a turn's cost is its own work
_REREADS, _LARGE_RESULT_TOKENS, _LARGE_PART_TOKENS = 3, 2_000, 2_000
_LEAST_THINKING_SHARE = 0.2  # every bill has some thinking
_UNUSUAL = 1.25  # times the usual share
_NAMED_PARTS, _NAMED_PART_TOKENS = 2, 1_000
_NAMED_PART_SHARE = 0.02  # a part that only a few sessions recorded says nothing of the rest
_LOW_EFFORTS = ("none", "off", "minimal", "low")
_CHANGEABLE_PARTS = ("instructions", "skills", "agents", "mcp")

FindingKind = Literal[
    "notification",
    "agent",
    "hook",
    "wakeup",
    "carried",
    "long_turn",
    "single_turn",
    "miss",
    "subagent_miss",
    "reread",
    "large_reads",
    "noisy",
    "large_outputs",
    "large_results",
    "thinking",
    "startup",
    "injected",
    "subagents",
]
_FindingKey = tuple[FindingKind, str, str]  # a kind, project and subject


class Startup(Struct, frozen=True):
    """What a start-up finding knows besides its size, which is that of the agent that paid the most."""

    dialect: Dialect
    sessions: int
    has_other_agents: bool
    largest: tuple[tuple[str, float], ...]  # the labels and tokens of its costliest recorded parts
    part_to_trim: str  # the kind of part that the finding's subject is, if it has one


class Finding(Struct, frozen=True):
    """A habit and what it cost. The cost is not what changing it would save, and findings can overlap."""

    kind: FindingKind
    cost_usd: float
    times: int = 0
    tokens: float = 0.0  # on average, each time
    subject: str = ""  # the file, command, tool, cause, effort, label or kind of subagent
    detail: tuple[str, ...] = ()  # any other values that the finding's text needs
    startup: Startup | None = None
    # If one session is compared with the person's others, the habit's share of its cost and of theirs.
    share: float = 0.0
    usual_share: float | None = None


def findings_in(bill: Bill, whole_usd: float) -> list[Finding]:
    """List the findings that are worth a mention in a bill whose total is `whole_usd`, costliest first."""
    worthwhile = [
        finding
        for find in _FINDERS
        for finding in find(bill, whole_usd)
        if _is_worthwhile(finding, whole_usd)
    ]
    return sorted(worthwhile, key=lambda finding: -finding.cost_usd)


def particular_first(findings: list[Finding], whole_usd: float, others: Bill | None) -> list[Finding]:
    """Put a session's findings that stand out from the person's `others` first, and drop usual thinking."""
    if others and (others_usd := others.usd):
        shares: dict[tuple[FindingKind, str], float] = {}
        for find in _FINDERS:
            for finding in find(others, others_usd):
                charge(shares, _habit(finding), finding.cost_usd / others_usd)
        findings = [
            replace(finding, share=finding.cost_usd / whole_usd, usual_share=shares.get(_habit(finding), 0.0))
            for finding in findings
        ]

    startups = list(others.startups.values()) if others else []
    usual_startup = sum(each.tokens for each in startups) / max(1, sum(each.times for each in startups))

    def is_usual(finding: Finding) -> bool:
        if finding.kind == "startup" and usual_startup:  # its share only shows how short the session was
            return finding.tokens < _UNUSUAL * usual_startup
        if finding.usual_share is None:  # with nothing to compare, what every session has goes last
            return finding.kind in ("thinking", "startup")
        return finding.share < _UNUSUAL * finding.usual_share

    kept = [
        each for each in findings if not (each.kind == "thinking" and each.usual_share and is_usual(each))
    ]
    return sorted(kept, key=lambda each: (is_usual(each), each.kind == "single_turn"))


def _habit(finding: Finding) -> tuple[FindingKind, str]:
    """Return what makes two bills' findings the same. Some kinds' subjects are only an example."""
    is_example = finding.kind in ("thinking", "startup", "large_reads", "large_outputs")
    return finding.kind, "" if is_example else finding.subject


def _is_worthwhile(finding: Finding, whole_usd: float) -> bool:
    if finding.kind == "thinking" and finding.cost_usd < _LEAST_THINKING_SHARE * whole_usd:
        return False
    return finding.cost_usd >= max(_least_usd(whole_usd), _LEAST_ONCE_USD if finding.times == 1 else 0)


def _automatic_turns(bill: Bill, whole_usd: float) -> Iterator[Finding]:
    """Find turns that no person began, and that paid much for old context."""
    turns = _recorded_turns(bill)
    for opener in ("notification", "agent", "hook", "wakeup"):
        own = [turn for turn in turns if turn.began_by == opener]
        usd = sum(turn.usd for turn in own)
        if sum(turn.carried_usd for turn in own) >= _LEAST_CARRIED_SHARE * usd:
            yield _finding(opener, Subtotal(len(own), sum(turn.context_tokens for turn in own), usd))


def _prompts_on_large_contexts(bill: Bill, whole_usd: float) -> Iterator[Finding]:
    prompts = [turn for turn in _recorded_turns(bill) if turn.began_by == "prompt"]
    late = [turn for turn in prompts if turn.context_tokens >= _LARGE_CONTEXT]
    carried = sum(turn.carried_usd for turn in late)
    yield _finding("carried", Subtotal(len(late), sum(turn.context_tokens for turn in late), carried))


def _long_turns(bill: Bill, whole_usd: float) -> Iterator[Finding]:
    long = list(filter(_is_long, _recorded_turns(bill)))
    tokens, usd = sum(turn.largest_context for turn in long), sum(turn.main_usd for turn in long)
    mean_calls = sum(turn.main_calls for turn in long) // max(1, len(long))
    left_out = "subagents" if any(turn.calls > turn.main_calls for turn in long) else ""
    yield _finding("long_turn", Subtotal(len(long), tokens, usd), "", f"{mean_calls:,}", left_out)


def _single_turn(bill: Bill, whole_usd: float) -> Iterator[Finding]:
    """Find a costly bill that is all one turn, where no finding about old context can apply."""
    match bill.turns:
        case [(_, turn)] if turn.usd >= _COSTLY_TURN_USD and not (turn.is_guessed or _is_long(turn)):
            tops: dict[str, float] = {}
            for place, usd in bill.places.items():
                charge(tops, place[0], usd)
            top = max(tops, key=tops.__getitem__)
            yield Finding("single_turn", turn.usd, turn.calls, turn.largest_context, top)


def _is_long(turn: Turn) -> bool:
    return turn.main_calls >= _LONG_TURN_CALLS and turn.largest_context >= _LONG_TURN_CONTEXT


def _tool_results(bill: Bill, whole_usd: float) -> Iterator[Finding]:
    """Find the single files, commands and tools that stand out, and then the large results of the rest."""
    by_key: dict[_FindingKey, Subtotal] = {}
    for (project, origin), subtotal in bill.results.items():
        if key := _finding_key(project, origin):
            subtotal_of(by_key, key).add(subtotal)
    least = _least_usd(whole_usd)
    named = {key: own for key, own in by_key.items() if own.usd >= least and _stands_out(key[0], own)}
    yield from (_finding(kind, subtotal, subject) for (kind, _, subject), subtotal in named.items())
    rest = [
        (origin, subtotal)
        for (project, origin), subtotal in bill.results.items()
        if origin.is_large and _finding_key(project, origin) not in named
    ]
    yield _summed("large_reads", rest, "file")
    yield _summed("large_outputs", rest, "command")


def _thinking(bill: Bill, whole_usd: float) -> Iterator[Finding]:
    efforts = {name: usd for name, usd in _costs_under(bill, "thinking").items() if name not in _LOW_EFFORTS}
    yield Finding("thinking", sum(efforts.values()), subject=clean(*efforts) if len(efforts) == 1 else "")


def _injected_text(bill: Bill, whole_usd: float) -> Iterator[Finding]:
    for name, usd in _costs_under(bill, "injected").items():
        if name in ("hook output", "skills"):
            yield Finding("injected", usd, subject=name)


def _cache_misses(bill: Bill, whole_usd: float) -> Iterator[Finding]:
    for (cause, ended_by), subtotal in bill.misses.items():
        if cause != "unknown":
            yield _finding("miss", subtotal, cause, ended_by)
    yield _finding("subagent_miss", bill.waiting_subagents)


def _subagents_with_a_cheaper_model(bill: Bill, whole_usd: float) -> Iterator[Finding]:
    for (kind, model, cheaper), subtotal in bill.delegated.items():
        yield _finding("subagents", subtotal, kind, model, cheaper)


def _startup(bill: Bill, whole_usd: float) -> Iterator[Finding]:
    """Find what the main threads paid for their start-up contexts, unless there is nothing to take off."""
    if not bill.startups:
        return
    dialect, own = max(bill.startups.items(), key=lambda entry: entry[1].usd)
    usd = sum([each.usd for each in bill.startups.values()])
    costliest = sorted(bill.startup_parts.items(), key=lambda entry: -entry[1].usd)
    known = [
        (part, clean(label), each.tokens / each.times)
        for (_, part, label), each in costliest
        if part != "unknown" and each.usd >= _NAMED_PART_SHARE * usd
    ]
    to_trim = (
        (part, label)
        for part, label, size in known
        if size >= _LARGE_PART_TOKENS and _is_changeable(part, label)
    )
    (part, subject), size = next(to_trim, ("", "")), own.tokens / own.times
    if subject or size >= dialect.bare_startup + _LARGE_PART_TOKENS:
        named = [(label, tokens) for _, label, tokens in known if tokens >= _NAMED_PART_TOKENS]
        largest = sorted(named, key=lambda entry: entry[0] != subject)[:_NAMED_PARTS]
        about = Startup(dialect, own.times, len(bill.startups) > 1, tuple(largest), part)
        yield Finding("startup", usd, tokens=size, subject=subject, startup=about)


def _is_changeable(part: str, label: str) -> bool:
    return part in _CHANGEABLE_PARTS or (part == "tools" and not label.startswith("built-in"))


# A finder may yield a finding of any size: `findings_in` drops the cheap ones.
_FINDERS: tuple[Callable[[Bill, float], Iterator[Finding]], ...] = (
    _automatic_turns,
    _prompts_on_large_contexts,
    _long_turns,
    _single_turn,
    _tool_results,
    _thinking,
    _injected_text,
    _cache_misses,
    _subagents_with_a_cheaper_model,
    _startup,
)


def _least_usd(whole_usd: float) -> float:
    return max(_LEAST_USD, _LEAST_SHARE * whole_usd)


def _finding(kind: FindingKind, subtotal: Subtotal, subject: str = "", *detail: str) -> Finding:
    each = subtotal.tokens / max(1, subtotal.times)
    return Finding(kind, subtotal.usd, subtotal.times, each, clean(subject), tuple(map(clean, detail)))


def _recorded_turns(bill: Bill) -> list[Turn]:
    return [turn for _, turn in bill.turns if not turn.is_guessed]


def _costs_under(bill: Bill, top: str) -> dict[str, float]:
    """Add up the parts below a top part such as "thinking", by name, over main threads and subagents."""
    costs: dict[str, float] = {}
    for place, usd in bill.places.items():
        in_thread = place[2:] if place[:1] == SUBAGENTS else place
        if in_thread[:1] == (top,):
            charge(costs, in_thread[1] if len(in_thread) > 1 else "", usd)
    return costs


def _finding_key(project: str, origin: Origin) -> _FindingKey | None:
    """Return the finding that a result would count toward, with its project and subject."""
    if origin.kind in ("file", "command"):
        kind: FindingKind = "reread" if origin.kind == "file" else "noisy"
        return (kind, project, origin.subject) if origin.is_whole and origin.subject else None
    return "large_results", "", f"{origin.tool} {origin.subject}" if origin.kind == "server" else origin.tool


def _stands_out(kind: FindingKind, subtotal: Subtotal) -> bool:
    is_large = subtotal.tokens >= _LARGE_RESULT_TOKENS * subtotal.times
    return is_large and (kind != "reread" or subtotal.times >= _REREADS)


def _summed(kind: FindingKind, results: list[tuple[Origin, Subtotal]], item_kind: ItemKind) -> Finding:
    """Make one finding of all the results of `item_kind`. Its subject is the costliest file or command."""
    whole, by_subject = Subtotal(), dict[str, Subtotal]()
    for origin, subtotal in results:
        if origin.kind == item_kind:
            whole.add(subtotal)
            subtotal_of(by_subject, origin.subject if origin.is_file or origin.is_whole else "").add(subtotal)
    return _finding(kind, whole, max(by_subject, key=lambda subject: by_subject[subject].usd, default=""))
