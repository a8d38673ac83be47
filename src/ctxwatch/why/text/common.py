"""The title, labels and caveats that the printed page and the interactive screen of `why` share."""

from collections.abc import Sequence
from typing import assert_never

from rich.text import Text

from ctxwatch.economics.startup import NOT_RECORDED
from ctxwatch.figures import at_least, counted
from ctxwatch.render.lines import ACCENT, MUTED, fit, join_fitting
from ctxwatch.render.phrases import cost_notes, unpriced
from ctxwatch.why.logic.turns import BeganBy
from ctxwatch.why.logic.why import OTHER, TurnRow, Why

ESTIMATES = "~ is an estimate."
TURNS, PARTS = "Costliest turns", "What it paid for"
CATCH_ALL_NAMES = (OTHER, NOT_RECORDED)  # left out of overviews, as they add nothing to their parent


def title_line(why: Why, covered: Sequence[str], width: int) -> Text:
    """Name the bill. `covered` says which calls it is of, where that is not just one whole session."""
    whole = why.whole
    cost = at_least(whole.cost_usd, whole.unpriced_calls)
    start = Text.assemble((" why ", f"bold reverse {ACCENT}"), " ", (cost, "bold"), (" · ", MUTED))
    room = width - start.cell_len
    name = Text(why.title or counted(whole.sessions, "session"))
    name.truncate(max(1, room - 14 if room > 40 else room), overflow="ellipsis")
    facts = [(0, name), (2, Text(counted(whole.calls, "call"))), *((1, Text(word)) for word in covered)]
    return fit(Text.assemble(start, join_fitting(room, facts)), width)


def turn_words(turn: TurnRow) -> Text:
    """Give a turn in the user's own words, or else say what began it."""
    if turn.began_by == "prompt" and turn.label:
        return Text(f"“{turn.label}”")
    return Text.assemble((f"[{_opener_name(turn.began_by)}]", MUTED), f" {turn.label}".rstrip())


def _opener_name(began_by: BeganBy) -> str:
    match began_by:
        case "prompt":
            return "your prompt"
        case "notification":
            return "background task"
        case "agent":
            return "another agent"
        case "hook":
            return "hook"
        case "wakeup":
            return "wake-up"
        case "unknown" | "":
            return "start not recorded"
        case _:
            assert_never(began_by)


def no_bill(why: Why) -> str:
    if not why.whole.unpriced_calls:
        return "No bill to explain: it has cost nothing so far."
    calls = counted(why.whole.unpriced_calls, "call")
    return f"No bill to explain: {calls} with no price. `ctxwatch doctor` shows how to set one."


def caveats(why: Why) -> list[str]:
    notes = [ESTIMATES]
    if why.findings:
        notes[0] += " Findings are costs, not promised savings, and can overlap."
    if why.whole.unpriced_calls:
        notes.append(unpriced(why.whole.unpriced_calls))
    if gone := why.sessions_gone:
        whose = "Its transcript is" if why.title else f"The transcripts of {counted(gone, 'session')} are"
        notes.append(f"{whose} gone, and the history keeps no words or file names.")
    if why.has_guessed_turns:
        notes.append("An older version stored some of it, and counted background tasks with your prompts.")
    return notes + cost_notes(why.is_lower_bound, why.client_priced_models)
