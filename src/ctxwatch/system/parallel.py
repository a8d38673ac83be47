"""Spreads work over the cores. The standard pools share locks, and can hang when a signal ends a worker."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MAX_WORKERS = 8


def map_on_every_core(work: Callable[[T], R], items: Sequence[T]) -> Generator[R, None, None]:
    """Run `work` on each item in worker processes, and yield the results in order.

    What a lost worker leaves undone is done here, errors and all.
    """
    unassigned, results = iter(range(len(items))), dict[int, R]()
    workers: dict[Connection, BaseProcess] = {}
    try:
        for _ in range(min(_most_workers(), len(items))):
            _start_worker(lambda index: work(items[index]), workers)
        listening = list(workers)
        for pipe, index in zip(listening * 2, unassigned, strict=False):  # two each, so that none waits on us
            pipe.send(index)
        for wanted, item in enumerate(items):
            try:
                while listening and wanted not in results:
                    for pipe in set(listening).intersection(wait(listening)):
                        results |= pipe.recv()
                        for index in islice(unassigned, 1):
                            pipe.send(index)
            except (EOFError, OSError):
                listening = []
            yield results.pop(wanted) if wanted in results else work(item)
    finally:
        _end(workers.values())


@contextmanager
def in_background(work: Callable[[], R]) -> Iterator[Callable[[], R]]:
    """Start `work` in a worker process, and yield a function that waits for its result.

    If the worker is lost, or there is no other core, that function does the work here, errors and all.
    """
    workers: dict[Connection, BaseProcess] = {}

    def result() -> R:
        with suppress(EOFError, OSError):
            for pipe in workers:
                answer: dict[int, R] = pipe.recv()
                return answer[0]
        return work()

    try:
        if _most_workers():
            _start_worker(lambda _: work(), workers)
        for pipe in workers:
            pipe.send(0)
        yield result
    finally:
        _end(workers.values())


def _most_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MAX_WORKERS) if cores > 1 and hasattr(os, "fork") else 0


def _end(workers: Iterable[BaseProcess]) -> None:
    for worker in workers:
        worker.kill()
        worker.join()


def _start_worker(work: Callable[[int], object], workers: dict[Connection, BaseProcess]) -> None:
    """Fork a worker. It keeps the ending signals blocked, and leaves its ending to the parent."""
    ours, theirs = multiprocessing.Pipe()

    def serve() -> None:
        ours.close()  # so that the pipe breaks if the parent is killed
        with suppress(Exception):
            while True:
                index = theirs.recv()
                theirs.send({index: work(index)})

    unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        worker = multiprocessing.get_context("fork").Process(target=serve)
        worker.start()
        workers[ours] = worker
    finally:
        theirs.close()
        signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
