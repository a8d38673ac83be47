"""Groups small pieces of work into batches that are worth sending to a worker process."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def batches_of(items: Iterable[T], size_of: Callable[[T], int], least_size: int) -> Iterator[list[T]]:
    """Yield the items in order, in lists whose sizes add up to `least_size` or more, apart from the last."""
    batch, size = list[T](), 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= least_size:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
