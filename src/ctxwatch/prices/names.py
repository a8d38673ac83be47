"""Normalises model names, removing the prefixes and suffixes that clouds and gateways add."""

import re

_MAKERS = "anthropic|openai|google|deepseek|moonshotai|zai"
# Only known gateways: any other word before a name may make it another model, such as a distilled one.
_GATEWAYS = "antigravity|copilot|github-copilot|cursor|kiro|gemini(?=-claude-)"
_ROUTE = rf"^(?:.*/)?(?:(?:{_GATEWAYS})[-:])?(?:(?:[a-z-]+\.)?(?:{_MAKERS})(?:[.:]|--))?"
_EFFORTS = "thinking|minimal|low|medium|high|xhigh"
_OPTIONS = rf":thinking:\d+|:(?:{_EFFORTS}|max)|\((?:{_EFFORTS}|max)\)"  # which change no price
_SUFFIXES = rf"(?:\[1m\]|-v\d+:\d+|[-@]20\d\d-?\d\d-?\d\d|[-@]latest|@default|{_OPTIONS})+$"
_EFFORT = rf"(?:-(?:{_EFFORTS})){{1,2}}$"
_TIERS = ("fast", "flex", "ultrafast")
_CLAUDE_VARIANT = r"(?<=\d)(?:-v\d|-thinking)$"
_BEFORE_REGIONAL_PRICES = ("claude-3", "claude-sonnet-4-0", "claude-opus-4-0", "claude-opus-4-1")
_DATE = r"[-@]20\d\d-?\d\d-?\d\d(?!\d)"


def undated(model: str) -> str:
    """Return the name under which a model's calls are added up."""
    return re.sub(_DATE, "", model)


def short_name(model: str) -> str:
    """Drop a name's maker and date, where the rest is enough to tell it by on screen."""
    name = model.rpartition("/")[2].rpartition("claude-")[2]
    start, _, end = name.rpartition("-")
    return start if start and len(end) == 8 and end.isdecimal() else name


def canonical(model: str) -> str:
    """Reduce a model's name to its plain form.

    `us.anthropic.claude-opus-4-5-20251101-v1:0` and `claude-opus-4.5` both give `claude-opus-4-5`.
    """
    name = re.sub(_SUFFIXES, "", re.sub(_ROUTE, "", model.strip().lower()))
    if name.startswith("claude-"):  # elsewhere, as in deepseek-v4, "-v4" is the model
        name = re.sub(_SUFFIXES, "", re.sub(_CLAUDE_VARIANT, "", name))
    return name.replace(".", "-")


def without_effort(name: str) -> str:
    """Drop an ending such as `-high` from a plain name. Some real names end so: kimi-k2-thinking."""
    return re.sub(_SUFFIXES, "", re.sub(_EFFORT, "", name))


def split_tier(model: str) -> tuple[str, str]:
    """Split a name such as `gpt-5.4-flex` into its plain form and its service tier, if it has one."""
    standard, _, tier = canonical(model).rpartition("-")
    return (standard, tier) if tier in _TIERS else (canonical(model), "")


def is_on_vertex(model: str) -> bool:
    route = model.lower().rpartition("/")[0]
    return "vertex" in route or "publishers/google" in route


def is_regional(model: str, listed_as: str) -> bool:
    """Tell whether a name carries a regional surcharge.

    Bedrock charges more for a profile that keeps to one part of the world, from Claude 4.5 on.
    """
    region, found, _ = model.lower().rpartition("/")[2].partition(".anthropic.")
    return bool(found) and region != "global" and not listed_as.startswith(_BEFORE_REGIONAL_PRICES)


def asks_for_long_window(model: str) -> bool:
    """Tell whether a name has the suffix by which Claude Code selects a model's 1M-token window."""
    return model.endswith("[1m]")
