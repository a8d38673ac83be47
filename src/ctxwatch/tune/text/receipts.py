"""Puts into words how costs have moved since each lever was applied, beside what was forecast."""

from rich.text import Text

from ctxwatch.figures import local_time, tokens
from ctxwatch.render.lines import MUTED, Lines, wrap
from ctxwatch.tune.logic.receipts import CALLS_TO_COMPARE, Observation, Receipt
from ctxwatch.tune.logic.tune import Tune
from ctxwatch.tune.text.words import client_prefix, share_range

RECEIPTS = "Before and after"
_CAVEAT = "That is an observation, not a proof: your work may have changed too."
_SHARED = " Levers that act on the same calls show each other's effect."


def receipt_lines(tune: Tune, width: int) -> Lines:
    lines = []
    for receipt in tune.receipts:
        applied = receipt.applied
        name = f"{client_prefix(applied.dialect, tune)}{applied.lever}"
        lines += wrap(Text(f"{name}, applied {local_time(applied.at, '%Y-%m-%d')}", "bold"), width)
        lines += [
            line for text in (*_startup(receipt), _calls(receipt)) for line in wrap(text, width, indent=3)
        ]
    if compared := [each for each in tune.receipts if each.observed.call_after_usd is not None]:
        groups = {(each.applied.dialect, each.of_subagents) for each in compared}
        lines += wrap(Text(_CAVEAT + _SHARED if len(groups) < len(compared) else _CAVEAT, MUTED), width)
    return lines


def receipts_in_brief(tune: Tune) -> str:
    """Say in a sentence how the cost of a call has moved since each lever that can be judged."""
    outcomes = [
        f"{outcome} since `{receipt.applied.lever}` was applied"
        for receipt in tune.receipts
        if (outcome := _outcome(receipt.observed))
    ]
    return f"A call costs {', and '.join(outcomes[:3])}. See `ctxwatch tune`." if outcomes else ""


def _outcome(seen: Observation) -> str:
    before, after = seen.call_before_usd, seen.call_after_usd
    if not before or after is None:
        return ""
    change = abs(after - before) / before
    return f"{share_range(change, change)} {'more' if after > before else 'less'}"


def _calls(receipt: Receipt) -> Text:
    seen, forecast = receipt.observed, receipt.applied.forecast
    expected = (
        f" The forecast was {share_range(forecast.cautious_share, forecast.share)} less." if forecast else ""
    )
    before, after = seen.call_before_usd, seen.call_after_usd
    if before is None or after is None:
        counts = f"there are {seen.calls_before:,} before and {seen.calls_after:,} after"
        return Text(f"It takes {CALLS_TO_COMPARE} calls on each side to compare: {counts}.{expected}", MUTED)
    outcome = f": {said}" if (said := _outcome(seen)) else ""
    call = "subagent call" if receipt.of_subagents else "call"
    return Text.assemble(
        f"A {call} cost ${before:.3f} before and ${after:.3f} since",
        (outcome, "bold green" if after < before else "bold"),
        f" ({seen.calls_before:,} and {seen.calls_after:,} calls).{expected}",
    )


def _startup(receipt: Receipt) -> list[Text]:
    before, after = receipt.observed.startup_before_tokens, receipt.observed.startup_after_tokens
    if before is None or after is None or not (forecast := receipt.applied.forecast):
        return []
    return [
        Text.assemble(
            f"A session began with {before:,} tokens before and {after:,} since",
            (
                f": {tokens(abs(before - after))} {'more' if after > before else 'fewer'}",
                "bold green" if after < before else "bold",
            ),
            f". The forecast was {tokens(forecast.startup_tokens)} fewer.",
        )
    ]
