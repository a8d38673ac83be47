"""Reads where Claude Code will compact from its settings, and describes the changes that ctxwatch offers.

The client compacts 33,000 tokens short of its compaction window, or of the model's window if that is smaller.
The compaction window is the first of these that is set:

1. `CLAUDE_CODE_AUTO_COMPACT_WINDOW`.
2. `modelSettings.<model>.autoCompactWindow`, or else `autoCompactWindow`, in the strongest file that has
   either.
3. 400,000 from Opus 4.7 on. On earlier models and clients, the model's window.

`CLAUDE_AUTOCOMPACT_PCT_OVERRIDE` lowers the limit, and `CLAUDE_CODE_DISABLE_1M_CONTEXT` makes the window
200,000. Turning automatic compaction off moves the limit to the window's end.

These rules were observed on 2.1.358. Against a mock API that added 1,125 tokens a call, limits of 67,000,
97,000 and 200,000 compacted at 66,396, 96,771 and 199,124.
"""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Literal

from ctxwatch.clients.client import CLIENTS_DEFAULT, MODELS_WINDOW, ClientSettings, json_setting
from ctxwatch.clients.settings_file import table
from ctxwatch.clients.syntax import SettingsTable
from ctxwatch.clients.versions import is_before, release
from ctxwatch.ledger.call import FIVE_MINUTES, ONE_HOUR, SHORT_WINDOW
from ctxwatch.ledger.dialect import IdleCompaction
from ctxwatch.ledger.ledger import Offer
from ctxwatch.ledger.setting import Extra, Limit, LimitInputs, Rank, Setting
from ctxwatch.prices.names import canonical
from ctxwatch.safe_text import clean
from ctxwatch.system.files import tilde
from ctxwatch.system.repositories import repository_of

LIFETIMES = {"5m": FIVE_MINUTES, "1h": ONE_HOUR}
MANAGED_FOLDERS = (
    "/etc/claude-code",
    "/Library/Application Support/ClaudeCode",
    r"C:\Program Files\ClaudeCode",
)

_LOCAL_FILE = "settings.local.json"
_WINDOW = "autoCompactWindow"
_WINDOW_VARIABLE = "CLAUDE_CODE_AUTO_COMPACT_WINDOW"
_PERCENT_VARIABLE = "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"
_NEVER_VARIABLE, _OFF_VARIABLE = "DISABLE_COMPACT", "DISABLE_AUTO_COMPACT"
_SHORT_VARIABLE = "CLAUDE_CODE_DISABLE_1M_CONTEXT"
_OUTPUT_VARIABLE = "CLAUDE_CODE_MAX_OUTPUT_TOKENS"
_FORCE_5M_VARIABLE = "FORCE_PROMPT_CACHING_5M"
_LIFETIME_VARIABLE = "CLAUDE_CODE_PROMPT_CACHE_TTL"
_SUBAGENT_LIFETIME_VARIABLE = "CLAUDE_CODE_SUBAGENT_PROMPT_CACHE_TTL"
_VARIABLES = (
    _WINDOW_VARIABLE,
    _PERCENT_VARIABLE,
    _NEVER_VARIABLE,
    _OFF_VARIABLE,
    _SHORT_VARIABLE,
    _OUTPUT_VARIABLE,
)
_SMALLEST_WINDOW, _DEFAULT_WINDOW = 100_000, 400_000
_KEPT_FOR_OUTPUT, _MARGIN = 20_000, 13_000  # the client compacts short of the window by both
_KEPT_FREE_WHEN_OFF = 3_000
_DEFAULT_WINDOW_SINCE = (2, 1, 238)
_MODELS_WITHOUT_DEFAULT = re.compile(r"claude-(3|[a-z]+-4(-[0-6])?$)")  # these fill their whole window
_IDLE_COMPACTION = IdleCompaction(
    ONE_HOUR, min_context=200_000, expected_after=54 * 60, overdue_after=56 * 60
)
_IDLE_COMPACTION_SINCE = (2, 1, 300)  # the earliest release checked that has the setting; 2.1.280 does not

_Layer = tuple[str, Rank, SettingsTable]  # a file's name, rank and keys
_Variables = dict[str, list[tuple[str, str]]]  # each variable's values and their sources, strongest first


class ClaudeSettings(ClientSettings):
    """Claude Code's settings.json files, and the environment variables that override them."""

    syntax = "json"  # the client ignores a file that has a comment

    def user_path(self, home: str) -> str:
        return os.path.join(os.path.abspath(home), "settings.json")

    def paths(self, home: str | None, cwd: str) -> list[str]:
        return list(self._ranks(home, cwd))

    def default_limits(self, model: str, window: int, version: str, provider: str = "") -> list[int]:
        kept = _KEPT_FOR_OUTPUT + _MARGIN
        return [size - kept for size in _default_windows(model, window, version) if size > kept]

    def windows(self, environment: Mapping[str, str], inputs: LimitInputs) -> list[int]:
        return (
            [SHORT_WINDOW] if _set_by(_variables(self._layers(inputs), environment), _SHORT_VARIABLE) else []
        )

    def limits(self, environment: Mapping[str, str], inputs: LimitInputs) -> list[Limit]:
        layers = self._layers(inputs)
        variables = _variables(layers, environment)
        shortened_by = _set_by(variables, _SHORT_VARIABLE)
        window = min(inputs.window, SHORT_WINDOW) if shortened_by else inputs.window
        for_output, lowered_by = _kept_for_output(variables)
        if window <= (kept := for_output + _MARGIN):
            return []
        if switch := _switched_off(layers, variables):
            return [Limit(window - _KEPT_FREE_WHEN_OFF, switch, "stronger")]
        defaults = _default_windows(inputs.model, window, inputs.version)
        if percent := _percent(variables):
            defaults = defaults[-1:]  # a percentage takes the place of the client's default
        found = [
            Limit((defaults[0] if size == "auto" else min(size, window)) - kept, source, rank)
            for size, source, rank in _windows(layers, variables, canonical(inputs.model))
        ]
        moved_by = " and ".join(filter(None, (shortened_by, lowered_by)))
        for size in defaults:
            source = MODELS_WINDOW if size == window else CLIENTS_DEFAULT
            found.append(
                Limit(size - kept, f"{source}, with {moved_by}", "user")
                if moved_by
                else Limit(size - kept, source, "default")
            )
        if percent and (lowered := int((found[0].tokens + _MARGIN) * percent / 100)):
            found.insert(0, Limit(min(lowered, found[0].tokens), _PERCENT_VARIABLE, "stronger"))
        return found

    def kept_free(self, environment: Mapping[str, str], inputs: LimitInputs) -> int:
        """Return how far short of its compaction window the client compacts."""
        return _kept_for_output(_variables(self._layers(inputs), environment))[0] + _MARGIN

    def limit_setting(self, environment: Mapping[str, str], inputs: LimitInputs, tokens: int) -> Setting:
        kept = self.kept_free(environment, inputs)
        size = max(_SMALLEST_WINDOW, tokens + kept)
        return json_setting(
            self.user_path(inputs.home or ""),
            (_WINDOW,),
            size,
            command=f"/autocompact {size // 1000}k",
            note=f"The client compacts {kept // 1000}k short of the setting.",
        )

    def lifetime(self, home: str, of_subagents: bool) -> int | None:
        """Return the cache lifetime that the user chose. With no choice, it depends on how they pay."""
        return LIFETIMES.get(str(self.file(self.user_path(home)).read().get(_lifetime_key(of_subagents))))

    def overrides_lifetime(
        self, environment: Mapping[str, str], inputs: LimitInputs, of_subagents: bool
    ) -> bool:
        layers = self._layers(inputs)
        name = _SUBAGENT_LIFETIME_VARIABLE if of_subagents else _LIFETIME_VARIABLE
        key = _lifetime_key(of_subagents)
        variables = _variables(layers, environment, (name, _FORCE_5M_VARIABLE))
        chosen = [text for text, _ in variables[name][:1]]
        chosen += [str(values.get(key)) for _, rank, values in layers if rank == "stronger"]
        return bool(_set_by(variables, _FORCE_5M_VARIABLE) or LIFETIMES.keys() & chosen)

    def lifetime_setting(self, home: str, seconds: int, of_subagents: bool) -> Setting:
        name = next(name for name, length in LIFETIMES.items() if length == seconds)
        return json_setting(self.user_path(home), (_lifetime_key(of_subagents),), name)

    def unused_extras(
        self, home: str, offers: Collection[Offer], called: Collection[str]
    ) -> dict[Offer, Extra]:
        from ctxwatch.clients.claude_extras import unused_extras  # the status line never needs it

        path = self.user_path(home)
        return unused_extras(path, self.file(path).read(), offers, called)

    def needs_restart(self, setting: Setting) -> bool:
        """A cache lifetime applies from the next request. The other settings are read only at the start."""
        return setting.key not in map(_lifetime_key, (False, True))

    def has_guard(self, home: str) -> bool:
        from ctxwatch.clients import hooks

        return hooks.PROMPT in hooks.programs(self.file(self.user_path(home)).read())

    def guard_set_at(self, home: str | None, cwd: str) -> float | None:
        files = {path: self.file(path).read() for path in self.paths(home, cwd) if os.path.isfile(path)}
        if not any("hooks" in values for values in files.values()):
            return None
        from ctxwatch.clients import hooks

        holding = [path for path, values in files.items() if hooks.programs(values)]
        # A file that was moved or linked into place keeps its old time of modification.
        stamps = (stamp for path in holding for stamp in (os.stat(path), os.lstat(path)))
        return max((max(stamp.st_mtime, stamp.st_ctime) for stamp in stamps), default=None)

    def idle_compaction(self, environment: Mapping[str, str], inputs: LimitInputs) -> IdleCompaction | None:
        if release(inputs.version) < _IDLE_COMPACTION_SINCE:
            return None
        layers = self._layers(inputs)
        is_off = any(rank == "user" and values.get("idleCompaction") is False for _, rank, values in layers)
        return (
            None if is_off or _set_by(_variables(layers, environment), _NEVER_VARIABLE) else _IDLE_COMPACTION
        )

    def _layers(self, inputs: LimitInputs) -> list[_Layer]:
        ranks = self._ranks(inputs.home, inputs.cwd).items()
        return [(tilde(path), rank, self.file(path).read()) for path, rank in ranks if os.path.exists(path)]

    def _ranks(self, home: str | None, cwd: str) -> dict[str, Rank]:
        """Rank each settings file, strongest first.

        Of a repository's root, only the local file counts. A worktree's root is the main checkout.
        """
        places = [(repository_of(cwd) or cwd, _LOCAL_FILE), (cwd, _LOCAL_FILE), (cwd, "settings.json")]
        project = [os.path.join(folder, ".claude", name) for folder, name in places if os.path.isabs(cwd)]
        ranks: dict[str, Rank] = dict.fromkeys([*managed_paths(), *project], "stronger")
        if home:
            ranks[self.user_path(home)] = "user"  # in the home folder, it is the project's file too
        return ranks


def managed_paths() -> list[str]:
    """List an administrator's settings files, strongest first: a drop-in overrides those named before it."""
    paths = []
    for folder in filter(os.path.isdir, filter(os.path.isabs, MANAGED_FOLDERS)):
        import glob  # the status line seldom gets here

        drop_ins = glob.glob(os.path.join(glob.escape(folder), "managed-settings.d", "*.json"))
        paths += [*sorted(drop_ins, reverse=True), os.path.join(folder, "managed-settings.json")]
    return paths


def _lifetime_key(of_subagents: bool) -> str:
    return "subagentPromptCacheTtl" if of_subagents else "promptCacheTtl"


def _default_windows(model: str, window: int, version: str) -> tuple[int, ...]:
    model = canonical(model)
    has_default = (
        window > _DEFAULT_WINDOW
        and model.startswith("claude-")
        and not _MODELS_WITHOUT_DEFAULT.match(model)
        and not is_before(version, _DEFAULT_WINDOW_SINCE)
    )
    return (_DEFAULT_WINDOW, window) if has_default else (window,)


def _variables(
    layers: list[_Layer], environment: Mapping[str, str], names: Collection[str] = _VARIABLES
) -> _Variables:
    """Collect each variable's values, strongest first. A file's `env` table beats the environment."""
    places = [(table(values, "env"), "env.", f" in {path}") for path, _, values in layers]
    return {
        name: [
            (str(values[name]).strip().lower(), f"{prefix}{name}{place}")
            for values, prefix, place in [*places, (environment, "", "")]
            if name in values
        ]
        for name in names
    }


def _windows(
    layers: list[_Layer], variables: _Variables, model: str
) -> Iterator[tuple[int | Literal["auto"], str, Rank]]:
    """Yield each compaction window that is set for `model`, with its source and rank, strongest first."""
    for text, source in variables[_WINDOW_VARIABLE]:
        if size := re.fullmatch(r"(\d{1,9})([km]?)", text):
            scale = {"": 1, "k": 1_000, "m": 1_000_000}[size[2]]
            yield max(_SMALLEST_WINDOW, int(size[1]) * scale), source, "stronger"
    for path, rank, values in layers:
        by_model = table(values, "modelSettings")
        for name in sorted(by_model, key=len, reverse=True):  # a full name before an alias such as "opus"
            chosen = table(by_model, name).get(_WINDOW)
            applies = not model or canonical(name) in (model, *model.split("-")[1:2])
            if applies and (chosen == "auto" or _window_size(chosen)):
                source = f"modelSettings.{clean(name)}.{_WINDOW} in {path}"
                yield _window_size(chosen) or "auto", source, "stronger"
        if tokens := _window_size(values.get(_WINDOW)):
            yield tokens, f"{_WINDOW} in {path}", rank


def _window_size(value: object) -> int | None:
    """Return a valid window size. The client silently ignores all but a large enough whole number."""
    if isinstance(value, int | float) and value >= _SMALLEST_WINDOW and value % 1 == 0:
        return int(value)
    return None


def _percent(variables: _Variables) -> float | None:
    text, _ = next(iter(variables[_PERCENT_VARIABLE]), ("", ""))
    return float(text) if re.fullmatch(r"\d+(\.\d+)?", text) and 0 < float(text) <= 100 else None


def _set_by(variables: _Variables, name: str) -> str:
    """Name the place where a variable is turned on, or return "" if it is off."""
    text, source = next(iter(variables[name]), ("", ""))
    return source if text in ("1", "true", "yes", "on") else ""


def _kept_for_output(variables: _Variables) -> tuple[int, str]:
    """Return the room that the client keeps for a reply, and what has lowered it."""
    text, source = next(iter(variables[_OUTPUT_VARIABLE]), ("", ""))
    is_lower = re.fullmatch(r"\d{1,9}", text) and 0 < int(text) < _KEPT_FOR_OUTPUT
    return (int(text), source) if is_lower else (_KEPT_FOR_OUTPUT, "")


def _switched_off(layers: list[_Layer], variables: _Variables) -> str | None:
    """Name what has turned automatic compaction off, if anything has."""
    if source := _set_by(variables, _NEVER_VARIABLE) or _set_by(variables, _OFF_VARIABLE):
        return source
    for path, _, values in layers:
        if isinstance(enabled := values.get("autoCompactEnabled"), bool):
            return None if enabled else f"autoCompactEnabled in {path}"
    return None
