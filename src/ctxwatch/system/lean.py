"""Imports msgspec without an optional dependency, so that a short-lived process starts sooner."""

import sys
from importlib import import_module


def import_msgspec() -> None:
    """Import msgspec without `typing_extensions`, which it uses only if that is installed.

    From Python 3.11 on that package adds nothing, and importing it takes a tenth of a hook's time.
    """
    if "typing_extensions" not in sys.modules:
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]  # this makes its import fail
        try:
            import_module("msgspec")
        finally:
            del sys.modules["typing_extensions"]
