"""Finds the newest release in a model's family, such as Opus, and how many more tokens it may count."""

from functools import cache

from ctxwatch.prices.book import bundled_table, listed_name

# From Claude 4.7 on, the same text can take up to 1.35 times as many tokens.
_NEW_TOKENISER, _MOST_GROWTH = (4, 7), 1.35


@cache
def newest_of(model: str) -> str | None:
    """Return the newest listed release of a listed model's family, which may be the model itself."""
    family, _ = _parsed(model)
    listed = bundled_table().models
    if listed_name(model) not in listed:
        return None
    return max((name for name in listed if _parsed(name)[0] == family), key=lambda name: _parsed(name)[1])


def most_growth(model: str, to: str) -> float:
    """Return how many times as many tokens the same text may take on `to` as on `model`."""
    is_crossing = _parsed(model)[1] < _NEW_TOKENISER <= _parsed(to)[1]
    return _MOST_GROWTH if is_crossing and listed_name(model).startswith("claude-") else 1.0


@cache
def _parsed(model: str) -> tuple[tuple[str, ...], tuple[int, ...]]:
    """Split a name into its words and its release. Either can come first, as in claude-3-5-haiku."""
    parts = listed_name(model).split("-")
    words = tuple(part for part in parts if not part.isdecimal())
    return words, tuple(int(part) for part in parts if part.isdecimal())
