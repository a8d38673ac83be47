"""What a hook tells the user, in the client, when it holds a prompt or stops a run."""

from collections.abc import Sequence

from ctxwatch.figures import about
from ctxwatch.render.runs import HEADLESS_WAYS, day_reason, stop_reason
from ctxwatch.safe_text import clean
from ctxwatch.snapshot import Intervention, Run


def to_the_client(done: Sequence[Intervention], run: Run | None, session_id: str, is_headless: bool) -> str:
    """Say what the guard did, why, and how to go on. The client shows this, and the model never sees it."""
    first = done[0]
    if first.kind == "held":
        reasons = [line for hold in done for line in _why_held(hold, session_id)]
        return "\n".join(["ctxwatch held this prompt. Press Enter to send it anyway.", *reasons])
    why = day_reason(first.usd, first.limit_usd) if first.rule == "day" else stop_reason(first, run)
    if run and run.subagent_busy_at:
        why += " Its subagents may be unfinished, though they are reported as completed."
    if is_headless:
        way = HEADLESS_WAYS if first.rule == "day" else "A new prompt starts a new run."
    elif first.rule == "day":
        way = "Type anything to go on, and press Enter again when it is held."
    else:
        way = "Type anything to go on."
    if first.kind == "stopped":
        return f"ctxwatch stopped this run. {why[0].upper()}{why[1:]} {way}"
    did = (
        "refused this prompt"
        if is_headless
        else "stopped this run, and kept it from starting again by itself"
    )
    again = " If you typed this, send it again now." * (not is_headless)
    return f"ctxwatch {did}. {why[0].upper()}{why[1:]} {way}{again}"


def _why_held(hold: Intervention, session_id: str) -> list[str]:
    if hold.rule == "day":
        return [
            f"{day_reason(hold.usd, hold.limit_usd)} "
            "Once sent, this session goes on under the budget for a run."
        ]
    return [
        f"The cache is cold, so carrying on costs {about(hold.usd)}, and /clear {about(hold.limit_usd)}.",
        f"To keep your place, paste the note from `ctxwatch handoff {clean(session_id)[:8]}` after /clear.",
    ]
