"""Draws the banner: the few rows above the panels that say where money is at stake, and what to do."""

from collections.abc import Container, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct
from rich.text import Text

from ctxwatch.economics.advice import cannot_wait
from ctxwatch.monitor.text.entries import SessionEntry, advised, inbox_rank
from ctxwatch.render import advice, phrases, plans, runs
from ctxwatch.render.lines import ACCENT, BLOCKED, DANGER, WARNING, Lines, fit, spread
from ctxwatch.safe_text import cell_width
from ctxwatch.snapshot import AdviceKind, Plan, Snapshot

MOST_ROWS = 3
KEYS = "cgx"  # the keys that a notice can name
KEYS_IN_USE = "-"  # stands for them while a menu has the digits, so that no notice names any
_LEAST_TITLE_WIDTH = 14
_INDENT = 4
_CAN_WAIT = ("loop", "cold", "window")


class _Draft(Struct, frozen=True):
    """A notice before it is drawn, with all of its possible wordings."""

    kind: AdviceKind | Literal["blocked", "plan"]
    entry: SessionEntry | None  # the session that it is about
    reasons: Sequence[str]  # wordings, longest first, that follow the session's name
    style: str
    actions: Sequence[Sequence[str]] = ()  # ways to lay out what to do, each a list of rows, best first
    others: int = 0  # sessions of which the same could be said
    plan: Plan | None = None
    is_advice: bool = False  # it gives the reason for the session's own advice


class Notice(NamedTuple):
    """One drawn item of the banner: its lines, and the session or plan that it is about."""

    lines: Lines
    entry: SessionEntry | None
    plan: Plan | None
    has_reason: bool  # it gives the reason for the advice of `entry`
    has_action: bool


def banner(
    entries: Sequence[SessionEntry],
    snapshot: Snapshot,
    width: int,
    rows: int = MOST_ROWS,
    out_of_view: Container[int] = (),
    keys: str = KEYS,
) -> list[Notice]:
    """Draw the most urgent notices in `rows` rows or fewer. One about the tail is never dropped.

    Each notice has a row for its reason, and the rows left over go to the actions. `out_of_view` has the
    numbers of the sessions without a panel, and `keys` has those of `KEYS` that can be pressed.
    """
    hidden = [entry for entry in entries if entry.number in out_of_view]
    drafts = [*_blocked(hidden, keys), *_money_drafts(entries, snapshot, keys)]
    if len(drafts) >= rows and any(draft.kind == "tail" and draft.actions for draft in drafts):
        # Advice that can wait gives up its row to the tail's prices.
        drafts = [draft for draft in drafts if draft.kind not in _CAN_WAIT]
    kept = sorted(range(len(drafts)), key=lambda place: drafts[place].kind != "tail")[:rows]
    spare, notices = rows - len(kept), {}
    # An expiring cache has the first claim on a spare row, and then the tail.
    for place in sorted(kept, key=lambda place: drafts[place].kind != "expiring"):
        notices[place] = _notice(drafts[place], width, spare, keys)
        spare -= len(notices[place].lines) - 1
    return [notices[place] for place in sorted(notices)]


def _blocked(hidden: Sequence[SessionEntry], keys: str) -> list[_Draft]:
    blocked = [entry for entry in hidden if entry.session.waiting_for and entry.is_unanswered]
    if not blocked:
        return []
    entry = min(blocked, key=inbox_rank)
    hint = f" ({_press(entry, 'g')} goes there)" if "g" in keys else ""
    reasons = [f"needs you: {entry.session.waiting_for}{hint}", f"needs you{hint}", "needs you"]
    return [_Draft("blocked", entry, reasons, BLOCKED, others=len(blocked) - 1)]


def _money_drafts(entries: Sequence[SessionEntry], snapshot: Snapshot, keys: str) -> list[_Draft]:
    """Draft a runaway, an expiring cache, a plan in trouble, the tail and any other advice, in that order."""
    urgent, now = advised(entries), snapshot.at
    runaways = [entry for entry in urgent if entry.session.is_runaway]
    expiring = [entry for entry in urgent if cannot_wait(entry.session) and not entry.session.is_runaway]
    in_tail = [entry for entry in urgent if entry.session.cycle.zone == "tail"]
    in_tail.sort(key=lambda entry: (not advice.is_tail(entry.session), _is_minor(entry)))
    others = [entry for entry in urgent if not (cannot_wait(entry.session) or advice.is_tail(entry.session))]
    can_wait = [entry for entry in others if not _is_minor(entry)]
    return [
        *(_advice(group, now, keys) for group in (runaways, expiring) if group),
        *(_plan(plan, entries, now, keys) for plan in plans.in_trouble(snapshot.limits)[:1]),
        *([_tail(in_tail, keys)] if in_tail else []),
        *([_advice(can_wait, now, keys)] if can_wait else []),
    ]


def _tail(group: Sequence[SessionEntry], keys: str) -> _Draft:
    entry = group[0]
    is_advice = advice.is_tail(entry.session)  # or it has more pressing advice, which names the action
    actions = _ways_forward(entry, keys) if is_advice and not _is_minor(entry) else []
    reasons = advice.overpaying(entry.session)[1:]  # its panel gives the dollars
    return _Draft("tail", entry, reasons, f"bold {DANGER}", actions, len(group) - 1, is_advice=is_advice)


def _advice(group: Sequence[SessionEntry], now: float, keys: str) -> _Draft:
    entry, session = group[0], group[0].session
    assert session.advice
    if session.is_runaway and "g" in keys:
        go, how = f"{_press(entry, 'g')} goes", runs.how_to_stop(session)
        actions = [[f"{go} to its pane, where {how}"], [f"{go} there; {how}"], [f"{go} there"]]
    else:
        actions = _ways_forward(entry, keys)
    reasons, style = advice.reasons(session, session.advice, now), DANGER if session.is_runaway else WARNING
    return _Draft(session.advice.kind, entry, reasons, style, actions, len(group) - 1, is_advice=True)


def _plan(plan: Plan, entries: Sequence[SessionEntry], now: float, keys: str) -> _Draft:
    owners = f"{plan.agent} plan ", f"{plan.agent} ", ""
    reasons = [f"{owner}{text}" for text in plans.warning(plan, now) for owner in owners]
    if not (spender := plans.spender(plan, (entry.session for entry in entries))):
        return _Draft("plan", None, reasons, f"bold {DANGER}", plan=plan)
    session, share = spender
    entry = next(entry for entry in entries if entry.session is session)
    name = f"{entry.number} {''.join(phrases.name(session, entry.tag, 2 * _LEAST_TITLE_WIDTH))}"
    uses = [*(f"{name} has {text}" for text in plans.share(share)), f"{name} uses {share.share:.0%}"]
    remedies = advice.for_plan(session, plan, _hand_off_offers(entry, keys))
    actions = [[use, remedy] for use in uses for remedy in remedies]
    briefly = uses[-1], f"#{entry.number} uses {share.share:.0%}"
    actions += [[f"{use}. {remedy}"] for use in briefly for remedy in remedies] + [[briefly[-1]]]
    return _Draft("plan", entry, reasons, f"bold {DANGER}", actions, plan=plan)


def _ways_forward(entry: SessionEntry, keys: str) -> list[list[str]]:
    """List the layouts of a session's ways forward, first those that name a key and have prices."""
    session = entry.session
    assert session.advice
    if hints := _restart_hints(entry, keys):
        *first, last = ways = advice.ways(session, session.advice)
        choices = [[*first, last + hint] for hint in hints[:-1]]
        stacked = [[*ways[:2][:-1], ways[:2][-1] + hint] for hint in hints]
    else:
        offers = [*_hand_off_offers(entry, keys), ""]
        choices, hints = [advice.ways(session, session.advice, offer) for offer in offers], [""]
        stacked = [ways[:2] for ways in choices]
    gains = [] if session.is_runaway else list(filter(None, advice.afterthoughts(session, session.advice)))
    actions = advice.actions(session, session.advice)
    return [
        *([f"{' · '.join(choices[0])}. {gain}"] for gain in gains),
        *([" · ".join(ways)] for ways in choices[:-1] or choices),
        *(list(map(phrases.capitalised, ways)) for ways in stacked),
        *([action + hint] for action in actions for hint in (hints if "/" in action else [""])),
    ]


def _restart_hints(entry: SessionEntry, keys: str) -> list[str]:
    """Word the key that restarts a session, to follow its ways forward. The last is for no room at all."""
    session, key = entry.session, _press(entry, "x")
    if not ("x" in keys and session.advice and advice.offers_restart(session, session.advice)):
        return []
    return [f" · press {key} to restart", f" · press {key}", f" ({key})", ""]


def _notice(draft: _Draft, width: int, spare_rows: int, keys: str) -> Notice:
    """Draw a draft with its action: in the spare rows, or else beside its reason if the row is wide."""
    more = Text(f"+{draft.others}{' more' if width >= 60 else ''} " if draft.others else "", draft.style)
    room = width - _INDENT - (more.cell_len + 1 if more else 0)
    below = _first_layout(draft.actions, spare_rows, width - _INDENT)
    reason = _reason(draft, room, _hint_left_out(draft, below, keys))
    beside = [] if below else _first_layout(draft.actions, 1, room - reason.cell_len - 3)
    sign = "●" if draft.kind == "blocked" else "▲"
    top = Text.assemble((f" {sign} ", f"bold reverse {draft.style}"), " ", reason)
    top.append("".join(f"   {action}" for action in beside), "bold")
    lines = [spread(top, more, width) if more else fit(top, width)]
    lines += [fit(Text.assemble(" " * _INDENT, (action, "bold")), width) for action in below]
    return Notice(lines, draft.entry, draft.plan, draft.is_advice, draft.is_advice and bool(below or beside))


def _hint_left_out(draft: _Draft, rows: Sequence[str], keys: str) -> str:
    """Return the shortest wording of the restart key, if the rows with the advice had no room for it."""
    hints = tuple(_restart_hints(draft.entry, keys)[:-1]) if draft.entry and draft.is_advice and rows else ()
    return hints[-1] if hints and not any(hint in row for hint in hints for row in rows) else ""


def _first_layout(layouts: Sequence[Sequence[str]], rows: int, width: int) -> Sequence[str]:
    return next((each for each in layouts if len(each) <= rows and max(map(cell_width, each)) <= width), ())


def _reason(draft: _Draft, width: int, hint: str) -> Text:
    """Draw the session's number and name, then a reason, and then the hint unless the name is cut for it."""
    entry, variants = draft.entry, draft.reasons
    if entry is None or draft.plan:
        return Text(phrases.first_fitting(width, variants), draft.style)
    number = f"{entry.number} "
    room = width - len(number) - 1
    name, words = _name_and_words(entry, variants, room)
    hinted_name, hinted_words = _name_and_words(entry, variants, room - len(hint))
    if cell_width(hinted_name) < cell_width(name):
        hint = ""
    else:
        name, words = hinted_name, hinted_words
    return Text.assemble(
        (number, f"bold {ACCENT}"), (name, "bold"), " ", (words, draft.style), (hint, "bold")
    )


def _name_and_words(entry: SessionEntry, variants: Sequence[str], room: int) -> tuple[str, str]:
    """Share a row between a name and a reason. The name is never cut for the longest wording."""
    whole = cell_width("".join(phrases.name(entry.session, entry.tag, room)))
    words = phrases.first_fitting(room - min(whole, _LEAST_TITLE_WIDTH), variants[1:] or variants)
    words = phrases.first_fitting(room - whole, [variants[0], words])
    return "".join(phrases.name(entry.session, entry.tag, room - cell_width(words))), words


def _is_minor(entry: SessionEntry) -> bool:
    return entry.session.advice is not None and entry.session.advice.is_minor


def _hand_off_offers(entry: SessionEntry, keys: str) -> list[str]:
    if not entry.session.has_transcript:
        return []
    key = _press(entry, "c")
    if "c" in keys:
        return [f"{key} copies a hand-off note", f"{key}: hand-off"]
    return [] if keys == KEYS_IN_USE else ["see ctxwatch handoff"]


def _press(entry: SessionEntry, key: str) -> str:
    """Say what to press for this entry. A key acts on the selected session, which may be another."""
    return key if entry.selected else f"{entry.number} then {key}"
