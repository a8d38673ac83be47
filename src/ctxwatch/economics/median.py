"""The statistics module takes longer to import than the status line can spare."""

from collections.abc import Iterable


def median(values: Iterable[float]) -> float:
    ordered = sorted(values)
    middle, is_odd = divmod(len(ordered), 2)
    return ordered[middle] if is_odd else (ordered[middle - 1] + ordered[middle]) / 2
