import time

from ctxwatch.monitor import catch_up
from ctxwatch.store.history import History
from ctxwatch.system.folders import history_path


def test_sessions_too_old_for_the_monitor_reach_the_history_in_the_background(claude, monkeypatch):
    monkeypatch.setattr(catch_up, "_FIRST_AFTER_SECONDS", 0)
    old, deadline = claude().calls(3), time.monotonic() + 60
    with catch_up.catching_up():
        while not (manifests := History(history_path()).manifests(0)) and time.monotonic() < deadline:
            time.sleep(0.05)
    assert list(manifests) == [f"claude:{old.id}"]
