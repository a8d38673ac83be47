"""Short phrases in plain strings, shared by the panels, the reports and the one-line outputs.

In order: choosing wordings that fit a width; a session's name, zone, cost and context; the cache's state;
what a restart saved; the next call's price; loops; cache misses and their remedies; notes on reading and on
missing prices; and the settings lines that price a model. Several wordings of a phrase come longest first.
"""

from collections.abc import Sequence
from math import ceil
from typing import Literal, TypeVar, assert_never

from ctxwatch import figures
from ctxwatch.figures import about, counted, percent, span
from ctxwatch.ledger.call import FIVE_MINUTES
from ctxwatch.ledger.dialect import Dialect
from ctxwatch.safe_text import cell_width, shorten
from ctxwatch.snapshot import CacheClock, Loop, Miss, MoveName, Progress, Restart, Session

T = TypeVar("T")

API_PRICES = "On a subscription, dollars are what the same calls would cost on the API."
_AT_RISK_USD, _AT_RISK_SECONDS = 1.0, 60
_LEAST_TAG_WIDTH = 9
IDLE_FILLERS = {
    "prompt": "you were away",
    "tool": "a tool ran or awaited approval",
    "subagent": "a subagent ran",
    "wakeup": "a wake-up was due",
}
_IDLE_REMEDIES = {
    "tool": "Run slow commands in the background, and answer permission prompts before the clock runs out.",
    "subagent": "Give subagents shorter tasks, or use a longer cache lifetime.",
    "wakeup": "Wake up more often than the cache expires, or run the loop in a fresh session.",
}
_REMEDIES = {
    "idle": "Before a break, {compact} if you are coming back; after one, {clear} for a new task.",
    "model": "Each model has its own cache, so switch right after {clear} or {compact}.",
    "fast": "Fast mode has its own cache, so turn it on at the start of a session.",
    "effort": "Choose the effort level at the start, or right after {clear} or {compact}.",
    "tools": "The tool list changed, so load tools and connect servers early.",
    "prefix": "Earlier context changed. Edit instructions or upgrade only between sessions.",
    "resume": "The client was restarted, so leave it running, or {compact} before you quit.",
    "skill": "Loading a skill changed earlier context, so load skills early, or upgrade the client.",
    "unknown": "The transcript shows no cause; a smaller context makes any miss cheaper.",
}


def first_fitting(width: int, variants: Sequence[str]) -> str:
    """Return the first wording that fits, or else the last."""
    return next((text for text in variants if cell_width(text) <= width), variants[-1])


def keep_fitting(width: int, parts: Sequence[tuple[int, T]], gap: int) -> list[T]:
    """Drop the parts with the highest rank until the rest, in their order, fit."""
    kept = [(rank, part, cell_width(str(part))) for rank, part in parts if str(part)]
    while len(kept) > 1 and sum(size + gap for _, _, size in kept) - gap > width:
        del kept[max(range(len(kept)), key=lambda index: (kept[index][0], index))]
    return [part for _, part, _ in kept]


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def name(session: Session, tag: str, width: int) -> tuple[str, str]:
    """Return a session's title and a suffix with its `tag`, cut to fit `width` together."""
    title = session.title
    if tag and title.endswith(tag):  # the difference is in the title, so the part that is shared gives way
        if tag == title or cell_width(title) <= width:
            return shorten(title, width), ""
        start = shorten(title.removesuffix(tag), max(width // 4, width - cell_width(tag)))
        return start + shorten(tag, width - cell_width(start)), ""
    added = shorten(f" · {tag}", max(width * 3 // 5, width - cell_width(title))) if tag else ""
    if added.endswith("…") and cell_width(added) < _LEAST_TAG_WIDTH:  # such a stub tells nothing apart
        added = ""
    return shorten(title, width - cell_width(added)), added


def agent_and_model(session: Session) -> str:
    return f"{session.dialect.name} {figures.model_name(session.model)}"


def standing(session: Session) -> list[str]:
    """Say which zone the cycle is in, from fresh to the costly tail, in three lengths."""
    cycle, premium = session.cycle, percent(session.cycle.premium)
    if session.just_compacted:
        return ["just compacted", "just compacted", "compacted"]
    match cycle.zone:
        case "warming":
            return ["fresh context: too early to restart", "fresh context", "fresh"]
        case "valley":
            return ["in the valley: cheap to carry", "in the valley", "valley"]
        case "climbing":
            return [f"leaving the valley: {surcharge(session)}", surcharge(session), f"+{premium}"]
        case "tail":
            return [f"in the tail: {surcharge(session)}", f"in the tail, +{premium}", f"tail +{premium}"]
        case _:
            assert_never(cycle.zone)


def surcharge(session: Session) -> str:
    return f"old context adds {percent(session.cycle.premium)}"


def place(session: Session) -> str:
    """Format u, the cycle's length over its cheapest length."""
    u = session.cycle.u
    return f"u {u:.1f}" if u < 9.95 else f"u {u:.0f}"


def cost(session: Session) -> str:
    if session.cost_usd is None:
        return "unpriced"
    if session.unpriced_models:
        return figures.at_least(session.cost_usd, True)
    is_estimate = session.client_priced_models or session.cost_is_lower_bound
    return about(session.cost_usd) if is_estimate else figures.usd(session.cost_usd)


def limit(session: Session) -> int | None:
    return session.limit_tokens or session.window_tokens


def context_size(session: Session) -> str:
    size = figures.tokens(session.context_tokens) if session.calls else ""
    return f"~{size}" if size and session.just_compacted else size


def context(session: Session) -> str:
    size = context_size(session)
    return f"{size} of {figures.tokens(limit(session))}" if size and limit(session) else size


def is_at_risk(session: Session, now: float) -> bool:
    """Tell whether a cache with money on it is about to expire, even if there is nothing to advise."""
    cache = session.cache
    if session.advice and session.advice.kind == "expiring":
        return True
    if cache.state != "warm" or cache.expires_at is None or session.status == "closed":
        return False
    return cache.expires_at - now <= _AT_RISK_SECONDS and cache.stake_usd >= _AT_RISK_USD


def time_left(session: Session, now: float) -> str:
    """Format the time until the cache goes cold. It is empty where no lifetime is promised."""
    cache = session.cache
    if cache.expires_at is None:
        return ""
    return figures.countdown(_seconds_left(cache, now)) if cache.state == "warm" else "cold"


def cold_in(session: Session, now: float) -> str:
    return f"cold in {time_left(session, now)}"


def _seconds_left(cache: CacheClock, now: float) -> float:
    return min((cache.expires_at or now) - now, cache.ttl_seconds or 0)  # the client's clock can run ahead


def cache_state(session: Session, now: float) -> list[str]:
    cache = session.cache
    if cache.expires_at is None:
        if session.calls and session.last_call_at is None:
            return ["time of the last call unknown", "time unknown"]
        if cache.doubt:
            return [f"cache {cache.doubt}", cache.doubt]
        return ["cache lifetime unknown", "cache unknown"] if session.calls else ["no calls yet"]
    if cache.state == "warm":
        return [f"cache warm {time_left(session, now)}", f"warm {time_left(session, now)}"]
    ago = span(now - cache.expires_at) if now - cache.expires_at >= 60 else ""
    return [f"cache cold for {ago}" if ago else "cache cold", "cache cold"]


def cache_roughly(session: Session, now: float) -> str:
    """Describe the cache's state, to the minute."""
    cache = session.cache
    if session.status == "closed":
        return ""
    if cache.expires_at is None:
        return cache.doubt or ""
    return f"cache warm {span(max(60, _seconds_left(cache, now)))}" if cache.state == "warm" else "cache cold"


def payback(calls: float) -> str:
    return f"in {counted(ceil(calls), 'call')}" if calls else "at once"


def latest_restart(session: Session) -> Restart | None:
    return session.restarts[-1] if session.restarts and not session.just_compacted else None


def restarted(kind: Literal["compact", "auto", "clear"]) -> str:
    match kind:
        case "compact":
            return "compacted"
        case "auto":
            return "auto-compacted"
        case "clear":
            return "cleared"
        case _:
            assert_never(kind)


def outcome(restart: Restart, may_recover: bool) -> str:
    """Say what a restart saved, less what it cost."""
    net = restart.net_usd
    if restart.forced:
        return "at the client's limit"
    if net is None:
        return "saving unknown"
    if net >= 0:
        return f"saved {about(net)}"
    return f"{about(-net)} to repay" if may_recover else f"lost {about(-net)}"


def restart_result(session: Session, restart: Restart) -> list[str]:
    did, result = restarted(restart.kind), outcome(restart, session.status != "closed")
    ago = f"{did} {counted(max(1, session.calls - restart.call + 1), 'call')} ago: {result}"
    paid = f", paid back after {restart.paid_back_after_calls}" if restart.paid_back_after_calls else ""
    return [ago + paid, ago, f"{did}: {result}"]


def next_call(session: Session) -> list[str]:
    cache = session.cache
    warm, cold = about(cache.warm_call_usd), about(cache.cold_call_usd)
    if cache.warm_call_usd is None:
        return [""]
    if cache.state == "cold" or session.just_compacted:
        return [f"next call {cold}", f"next {cold}"]
    if cache.state == "unknown":
        return [f"next call {warm} warm, {cold} cold", f"next {warm}, cold {cold}", f"{cold} if cold"]
    return [
        f"next call {warm}, cold {cold}",
        f"next {warm}, cold {cold}",
        f"{cold} once cold",
    ]


def clock_notes(session: Session, now: float) -> list[str]:
    cache, notes = session.cache, []
    if cache.ttl_dropped:
        notes.append("cache lifetime dropped from 1h to 5m")
    if cache.compacts_at and session.waits_for_user:
        when = f"in {span(cache.compacts_at - now + 59)}" if cache.compacts_at > now else "now"
        notes.append(f"should compact itself {when}")
    return notes


def loop_summary(loop: Loop) -> list[str]:
    pace = f"every {span(loop.interval_seconds + 1)}" if loop.interval_seconds else "fired once"
    landing = "cold" if 2 * loop.cold_firings > loop.firings else "warm"
    each = f"{about(loop.firing_usd)} a firing"
    if loop.usd_per_day is None:
        return [f"loop {pace}, {landing} · {each}", f"loop · {each}"]
    daily = f"{about(loop.usd_per_day)}/day"
    return [
        f"loop {pace}, {landing} · {each} · {daily}",
        f"loop {pace}, {landing} · {daily}",
        f"loop · {daily}",
    ]


def cold_firings(loop: Loop) -> str:
    return f"{loop.cold_firings} of the last {counted(loop.firings, 'firing')} landed cold."


def miss_cause(miss: Miss) -> str:
    if miss.cause != "idle":
        return miss.cause + (f", after {span(miss.gap_seconds)}" if miss.gap_seconds > FIVE_MINUTES else "")
    filler = IDLE_FILLERS.get(miss.ended_by)
    return f"idle {span(miss.gap_seconds)}" + (f", {filler}" if filler else "")


def remedy(cause: str, ended_by: str) -> str:
    """Say how to avoid a kind of miss, in words that `with_commands` completes."""
    return (cause == "idle" and _IDLE_REMEDIES.get(ended_by)) or _REMEDIES[cause]


def command(dialect: Dialect, move: MoveName) -> str:
    """Return what a user types to make a move. It is empty if the agent has no command for the move."""
    match move:
        case "continue":
            return ""
        case "clear":
            return dialect.clear
        case "compact":
            return dialect.compact
        case "rewind":
            return dialect.rewind
        case "model":
            return dialect.model
        case "fast":
            return dialect.fast
        case _:
            assert_never(move)


def with_commands(advice: str, dialect: Dialect) -> str:
    return advice.format(clear=dialect.clear or "start afresh", compact=dialect.compact or "hand off")


def miss_remedy(miss: Miss, session: Session) -> str:
    advice = remedy(miss.cause, miss.ended_by)
    paused = miss.gap_seconds > FIVE_MINUTES and session.cache.ttl_seconds is None
    if paused and miss.cause in ("prefix", "unknown"):
        advice = "This cache may have lapsed, so {compact} before a break if you are coming back."
    return with_commands(advice, session.dialect)


def misses_summary(session: Session) -> str:
    if not session.misses:
        return ""
    priced = [miss.usd for miss in session.misses if miss.usd is not None]
    total = f" {figures.at_least(sum(priced), len(priced) < len(session.misses))}" if priced else ""
    return f"{counted(len(session.misses), 'cache miss', 'cache misses')}{total}"


def reading(progress: Progress) -> str:
    return f"reading {progress.share:4.0%} of {progress.total_bytes / 1e6:,.0f} MB"


def skipped(lines: int) -> str:
    return f"{counted(lines, 'line')} skipped" if lines else ""


def why_skipped(lines: int) -> str:
    return f"{skipped(lines)} as unreadable. `ctxwatch doctor` names the files."


def left_out(skipped_lines: int, forgotten_in_use: int) -> list[str]:
    """Say what a report's figures lack, in a sentence for each cause."""
    notes = [why_skipped(skipped_lines)] if skipped_lines else []
    if forgotten_in_use:
        sessions = figures.counted(forgotten_in_use, "session")
        notes.append(f"Left out of every report: {sessions} that you forgot and then used again.")
    return notes


def cost_notes(is_lower_bound: bool, client_priced_models: Sequence[str]) -> list[str]:
    notes = []
    if is_lower_bound:
        notes.append("Some calls never recorded their final output, so the real cost is a little higher.")
    if client_priced_models:
        notes.append(f"Priced from the client's own totals: {', '.join(client_priced_models)}.")
    return notes


def unpriced(calls: int) -> str:
    return f"Left out, with no price: {counted(calls, 'call')}. See `ctxwatch doctor`."


def price_snippet(model: str) -> list[str]:
    """Return the settings lines that would price a model.

    The rates are left blank: pasted unedited, a made-up one would pass for real.
    """
    return [
        f"[prices.{_toml_key(model)}]  # USD per million tokens",
        "input = ...",
        "read = ...",
        "output = ...",
    ]


def tier_snippet(model: str) -> list[str]:
    """Return the settings lines that would price a model's service tier."""
    return [f"[prices.{_toml_key(model)}.tiers]  # times the standard rates", "flex = ...  # or ultrafast"]


def _toml_key(name: str) -> str:
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'
