from ctxwatch.demo.stage import DemoFeed, demo_settings
from tests.builders import START


def test_what_a_newcomer_sees(tmp_path):
    now, seen = START, {}
    feed = DemoFeed(str(tmp_path), demo_settings("dark"), lambda: now)
    for second in range(0, 90, 5):
        now = START + second
        seen[second] = {session.title: session for session in feed.snapshot().sessions}

    def over_time(title, fact, until=90):
        return list(dict.fromkeys(fact(seen[second][title]) for second in seen if second <= until))

    assert [session.advice for session in seen[0].values()] == [None] * 6
    assert over_time("fix flaky test", lambda session: session.cycle.zone) == ["valley"]
    assert over_time("parser rewrite", lambda session: session.cycle.zone, until=15) == ["climbing", "tail"]
    assert over_time("migrate billing", lambda session: session.cycles) == [1, 2]
    advised = over_time("design review", lambda session: session.advice and session.advice.kind)
    assert advised == [None, "expiring", "cold"]
    assert seen[85]["design review"].misses[0].usd > 1
    assert seen[85]["watch the build"].advice.kind == "loop"
    assert seen[0]["port the CLI to Rust"].dialect.name == "codex"
