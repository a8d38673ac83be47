import multiprocessing
import os
import signal

import pytest

from ctxwatch.system.parallel import in_background, map_on_every_core


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2}, raising=False)


def test_results_come_in_order_from_other_processes():
    results = list(map_on_every_core(lambda item: (item, os.getpid()), range(50)))
    assert [item for item, _ in results] == list(range(50))
    assert len({pid for _, pid in results} - {os.getpid()}) == 3


def test_a_killed_worker_loses_no_result():
    parent = os.getpid()

    def work(item):
        if item == 7 and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return item

    assert list(map_on_every_core(work, range(20))) == list(range(20))


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(map_on_every_core(lambda item: 1 / item, [2, 1, 0, 3]))


def test_stopping_early_leaves_no_worker():
    results = map_on_every_core(str, range(50))
    next(results)
    results.close()
    assert multiprocessing.active_children() == []


def test_background_work_is_done_by_another_process():
    with in_background(os.getpid) as result:
        assert result() != os.getpid()
    assert multiprocessing.active_children() == []


def test_background_work_that_fails_is_done_here_with_its_error():
    with in_background(lambda: 1 / 0) as result, pytest.raises(ZeroDivisionError):
        result()
