"""Claude Code's settings files: where they make it compact, and the keys that ctxwatch can advise."""

import os
import re
from collections.abc import Iterator
from typing import Any, Literal

import msgspec

from ctxwatch.ledger.call import FIVE_MINUTES, ONE_HOUR
from ctxwatch.ledger.setting import Limit, Setting
from ctxwatch.prices.names import canonical
from ctxwatch.system.files import read_small, tilde

_WINDOW = "autoCompactWindow"
_WINDOW_VARIABLE = "CLAUDE_CODE_AUTO_COMPACT_WINDOW"
_PERCENT_VARIABLE = "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"
_SMALLEST_WINDOW, _DEFAULT_WINDOW = 100_000, 400_000
_KEPT_FOR_OUTPUT = 20_000
KEPT_FREE = 33_000  # the client compacts this far short of the window
_KEPT_FREE_WHEN_OFF = 3_000
_BEFORE_DEFAULT_WINDOW = re.compile(r"claude-(3|[a-z]+-4(-[0-6])?$)")  # these fill their whole window
_LIFETIME = "promptCacheTtl"
_LIFETIMES = {FIVE_MINUTES: "5m", ONE_HOUR: "1h"}

_Rank = Literal["stronger", "user"]
_File = tuple[str, _Rank, dict[str, Any]]


def user_file(home: str) -> str:
    return os.path.join(home, "settings.json")


def project_files(cwd: str) -> list[str]:
    """Strongest first. Either one hides the user's."""
    return [os.path.join(cwd, ".claude", name) for name in ("settings.local.json", "settings.json")]


def limits(home: str | None, cwd: str, model: str, window: int) -> list[Limit]:
    """Every place that gives this session a limit, strongest first. The last is the model's window."""
    files, model = _files(home, cwd), canonical(model)
    percent = _percent(files)
    has_default = model.startswith("claude-") and not _BEFORE_DEFAULT_WINDOW.match(model) and not percent
    default = min(window, _DEFAULT_WINDOW) if has_default else window
    found = [
        Limit(int(min(default if size == "auto" else size, window)) - KEPT_FREE, source, rank)
        for size, source, rank in _windows(files, model)
    ]
    if default < window:
        found.append(Limit(default - KEPT_FREE, "the client's default", "default"))
    found.append(Limit(window - KEPT_FREE, "the model's window", "default"))
    if percent:
        lowered = int((found[0].tokens + KEPT_FREE - _KEPT_FOR_OUTPUT) * percent / 100)
        found.insert(0, Limit(min(lowered, found[0].tokens), _PERCENT_VARIABLE, "stronger"))
    if switch := _switched_off(files):
        found = [Limit(window - _KEPT_FREE_WHEN_OFF, switch, "stronger")]
    return [limit for limit in found if limit.tokens > 0]


def limit_setting(home: str, tokens: int) -> Setting:
    """What makes the client compact at `tokens`."""
    size = max(_SMALLEST_WINDOW, tokens + KEPT_FREE)
    command = f"/autocompact {size // 1000}k"
    return Setting(tilde(user_file(home)), _WINDOW, size, f'"{_WINDOW}": {size}', command)


def lifetime_setting(home: str, seconds: int) -> Setting:
    """What gives the main thread's cache this lifetime."""
    value = _LIFETIMES[seconds]
    return Setting(tilde(user_file(home)), _LIFETIME, value, f'"{_LIFETIME}": "{value}"')


def lifetime(home: str) -> int | None:
    """The cache lifetime that the user chose. Without one, it depends on how they pay."""
    chosen = read(user_file(home)).get(_LIFETIME)
    return next((seconds for seconds, value in _LIFETIMES.items() if value == chosen), None)


def read(path: str) -> dict[str, Any]:
    """Like the client, this takes nothing from a file that it cannot parse."""
    try:
        return msgspec.json.decode(read_small(path).decode("utf-8-sig", "replace"), type=dict[str, Any])
    except (OSError, ValueError, RecursionError):
        return {}


def _files(home: str | None, cwd: str) -> list[_File]:
    ranks: dict[str, _Rank] = dict.fromkeys(project_files(cwd) if os.path.isabs(cwd) else (), "stronger")
    if home:
        ranks[user_file(os.path.abspath(home))] = "user"  # in the home folder, it is the project's too
    return [(tilde(path), rank, values) for path, rank in ranks.items() if (values := read(path))]


def _windows(files: list[_File], model: str) -> Iterator[tuple[int | Literal["auto"], str, _Rank]]:
    for text, source in _variable(files, _WINDOW_VARIABLE):
        if size := re.fullmatch(r"(\d{1,9})([km]?)", text):
            scale = {"": 1, "k": 1_000, "m": 1_000_000}[size[2]]
            yield max(_SMALLEST_WINDOW, int(size[1]) * scale), source, "stronger"
    for path, rank, values in files:
        by_model = _table(values, "modelSettings")
        for name in sorted(by_model, key=len, reverse=True):  # a full name before an alias such as "opus"
            chosen = _table(by_model, name).get(_WINDOW)
            applies = not model or canonical(name) in (model, *model.split("-")[1:2])
            if applies and (chosen == "auto" or _fits(chosen)):
                yield chosen or "auto", f"modelSettings.{name}.{_WINDOW} in {path}", "stronger"
        if _fits(values.get(_WINDOW)):
            yield values[_WINDOW], f"{_WINDOW} in {path}", rank


def _fits(size: object) -> bool:
    """The client ignores any other value without a word."""
    return isinstance(size, int | float) and size >= _SMALLEST_WINDOW and size % 1 == 0


def _percent(files: list[_File]) -> float | None:
    text, _ = next(_variable(files, _PERCENT_VARIABLE), ("", ""))
    return float(text) if re.fullmatch(r"\d+(\.\d+)?", text) and 0 < float(text) <= 100 else None


def _switched_off(files: list[_File]) -> str | None:
    """What has turned automatic compaction off, if anything."""
    text, source = next(_variable(files, "DISABLE_AUTO_COMPACT"), ("", ""))
    if text in ("1", "true", "yes", "on"):
        return source
    for path, _, values in files:
        if isinstance(enabled := values.get("autoCompactEnabled"), bool):
            return None if enabled else f"autoCompactEnabled in {path}"
    return None


def _variable(files: list[_File], name: str) -> Iterator[tuple[str, str]]:
    """Values and their sources. Ours is the client's environment in a status line, and elsewhere a guess."""
    for path, _, values in files:
        if name in (variables := _table(values, "env")):
            yield str(variables[name]).strip().lower(), f"env.{name} in {path}"
    if name in os.environ:
        yield os.environ[name].strip().lower(), name


def _table(values: dict[str, Any], key: str) -> dict[str, Any]:
    found = values.get(key)
    return found if isinstance(found, dict) else {}
