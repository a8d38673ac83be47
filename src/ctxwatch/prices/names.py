"""Model names without the decoration that clouds and gateways add."""

import re

_ROUTE = re.compile(r"^(?:.*/)?(?:(?:[a-z-]+\.)?(?:anthropic|openai|deepseek|moonshotai|zai)(?:[.:]|--))?")
_SUFFIXES = re.compile(r"(?:\[1m\]|-v\d+:\d+|[-@]20\d\d-?\d\d-?\d\d|[-@]latest|@default)+$")
_CLAUDE_REVISION = re.compile(r"(?<=\d)-v\d$")
_DATE = re.compile(r"[-@]20\d\d-?\d\d-?\d\d(?!\d)")


def undated(model: str) -> str:
    """The name under which a model's calls are added up."""
    return _DATE.sub("", model)


def canonical(model: str) -> str:
    """`us.anthropic.claude-opus-4-5-20251101-v1:0` and `claude-opus-4.5` both give `claude-opus-4-5`."""
    name = _SUFFIXES.sub("", _ROUTE.sub("", model.strip().lower()))
    if name.startswith("claude-"):  # elsewhere, as in deepseek-v4, "-v4" is the model
        name = _SUFFIXES.sub("", _CLAUDE_REVISION.sub("", name))
    return name.replace(".", "-")
