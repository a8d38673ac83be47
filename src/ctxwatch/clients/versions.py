"""Compares the versions that clients record in their sessions."""

import re

Release = tuple[int, ...]


def release(version: str) -> Release:
    """Return the leading numbers: (2, 1, 30) for "2.1.30-beta". A development build has none."""
    found = re.match(r"v?(\d{1,9}(?:\.\d{1,9})*)", version)
    numbers = tuple(map(int, found[1].split("."))) if found else ()
    return numbers if any(numbers) else ()


def is_before(version: str, later: Release) -> bool:
    """Tell whether `version` is older than `later`. An unknown version counts as current, so it is not."""
    return () < release(version) < later
