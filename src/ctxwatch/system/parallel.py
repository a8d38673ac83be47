"""Spreads work over the cores. The standard pools share locks, and can hang when a signal ends a worker."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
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
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    unassigned, results = iter(range(len(items))), dict[int, R]()
    workers: dict[Connection, BaseProcess] = {}
    try:
        for _ in range(min(cores, _MAX_WORKERS, len(items)) if cores > 1 and hasattr(os, "fork") else 0):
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
        for worker in workers.values():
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
