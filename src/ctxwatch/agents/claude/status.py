"""Parses the JSON that Claude Code gives its status line. Any field can be missing, or of another type."""

from collections.abc import Mapping

from ctxwatch.agents.claude.paths import NAME
from ctxwatch.agents.fields import text_of, time_of
from ctxwatch.clients.claude import LIFETIMES, ClaudeSettings
from ctxwatch.clients.settings_file import table
from ctxwatch.ledger.call import MAX_TOKENS
from ctxwatch.ledger.dialect import StatusInput
from ctxwatch.ledger.readings import PlanReading
from ctxwatch.ledger.setting import Limit, LimitInputs

_WINDOW_MINUTES = {"five_hour": 300, "seven_day": 10_080}
_PRECISE_FROM_PERCENT = 50  # from here a whole number gives the window to within 1%
_CONTEXT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def status_input(
    given: dict[str, object], environment: Mapping[str, str], home: str | None, now: float
) -> StatusInput:
    context, cache = table(given, "context_window"), table(given, "prompt_cache")
    model = text_of(table(given, "model").get("id"))
    window = int(_number(context, "context_window_size") or 0)
    expires_at = time_of(cache.get("expires_at"))
    if cache.get("warm") is False and cache.get("caching_observed") is not False:
        expires_at = min(now, expires_at or now)
    cwd = text_of(table(given, "workspace").get("project_dir") or given.get("cwd"))
    limits = None
    if window and model:
        at = LimitInputs(
            home=home, cwd=cwd, version=text_of(given.get("version")), model=model, window=window
        )
        settings = ClaudeSettings()
        limits = _possible_limits(
            settings.limits(environment, at), settings.kept_free(environment, at), environment, context
        )
    return StatusInput(
        at=now,
        model=model,
        window=window or None,
        limits=limits,
        ttl=LIFETIMES.get(text_of(cache.get("ttl"))),
        expires_at=expires_at,
    )


def readings(given: dict[str, object], seen_at: float) -> list[PlanReading]:
    found = []
    for name, minutes in _WINDOW_MINUTES.items():
        limit = table(given, "rate_limits", name)
        if (used := _number(limit, "used_percentage")) is not None and used <= 1_000:
            found.append(PlanReading(NAME, minutes, used / 100, time_of(limit.get("resets_at")), seen_at))
    return found


def _possible_limits(
    limits: list[Limit], kept_free: int, environment: Mapping[str, str], context: dict[str, object]
) -> tuple[int, ...]:
    """Return the limits that agree with the context usage that the client reports.

    `used_percentage` is a share of the window in force. While it is small, it can only rule others out.

    The status line runs in the client's own environment, so a variable found there needs no such check.
    """
    percent = _number(context, "used_percentage")
    tokens = sum(_number(table(context, "current_usage"), name) or 0 for name in _CONTEXT_COUNTS)
    possible = tuple(
        limit.tokens
        for limit in limits
        if percent is None
        or not tokens
        or limit.source.removeprefix("env.").partition(" ")[0] in environment
        or abs(min(100, 100 * tokens / (limit.tokens + kept_free)) - percent) <= 1
    )
    if possible or not percent or percent < _PRECISE_FROM_PERCENT:
        return possible
    return (int(max(tokens, round(100 * tokens / percent, -3) - kept_free)),)


def _number(values: dict[str, object], key: str) -> float | None:
    found = values.get(key)
    return found if isinstance(found, int | float) and 0 <= found <= MAX_TOKENS else None
