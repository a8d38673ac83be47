"""Tests that the demo's sessions go through the states that they are meant to show."""

from pathlib import Path

from ctxwatch.monitor.demo.stage import DemoFeed, demo_settings
from tests.builders import START


def test_what_a_newcomer_sees(tmp_path):
    now, snapshots = START, {}
    feed = DemoFeed(str(tmp_path), demo_settings("dark"), lambda: now)
    for second in range(0, 140, 5):
        now = START + second
        snapshots[second] = feed.snapshot()
    seen = {
        second: {session.title: session for session in snapshot.sessions if session.status != "closed"}
        for second, snapshot in snapshots.items()
    }

    def over_time(title, fact, until=85):
        return list(dict.fromkeys(fact(seen[second][title]) for second in seen if second <= until))

    assert [session.advice for session in seen[0].values()] == [None] * 9
    wanted = {session.title: session.want.kind for session in seen[0].values() if session.want}
    assert (wanted["fix flaky test"], wanted["design review"], wanted["docs pass"]) == (
        "blocked",
        "asks",
        "done",
    )
    assert over_time("fix flaky test", lambda session: session.waiting_for) == ["permission prompt", None]
    assert over_time("parser rewrite", lambda session: session.cycle.zone, until=15) == ["climbing", "tail"]
    assert over_time("migrate billing", lambda session: session.cycles) == [1, 2]
    assert seen[85]["migrate billing"].restarts[0].net_usd > 0
    advised = over_time("design review", lambda session: session.advice and session.advice.kind)
    assert advised == [None, "expiring", "cold"]
    assert seen[85]["design review"].misses[0].usd > 1
    assert seen[85]["watch the build"].advice.kind == "loop"
    assert [second for second in seen if seen[second]["upgrade deps"].is_runaway] == [45, 50, 55, 60, 65]
    successor = seen[100]["parser rewrite"]
    assert (successor.follows, successor.restarts[0].kind) == (seen[0]["parser rewrite"].key, "clear")
    assert "Statements are next" in Path(successor.path).read_text()
    assert [snapshots[second].limits[0].forecast for second in (0, 110, 135)] == [
        "lasts",
        "lasts",
        "runs out",
    ]
    assert not any(session.cost_is_lower_bound for session in seen[135].values())
