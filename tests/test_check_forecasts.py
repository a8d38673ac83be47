from scripts.check_forecasts import results, runs_in


def test_steady_sessions_do_as_was_forecast(claude, home):
    writer = claude("long").calls(60).prompt(after=900).call(read=0).calls(138)
    writer.line(
        "system", 5, subtype="compact_boundary", compactMetadata={"trigger": "auto", "preTokens": 166_100}
    )
    writer.context = 0
    writer.call(48_400, read=18_700).calls(3)
    claude("next", at=writer.at).call(read=18_700).calls(4)
    found = results(list(runs_in([str(home / "claude")])))
    assert found["The price of a compaction"].startswith("1.00 of")
    assert found["The price of a clear"].endswith("(median of 1 fresh session)")
    assert found["The limit warning"] == "came before 1 of 1 automatic compaction"
    assert found['Cache "warm"'].startswith("100% of 204 calls")
    assert found['Cache "cold"'].startswith("0% of 1 call")
    assert found["The tail banner"].startswith("1 of 1 would have paid back")


def test_the_tail_comes_when_it_was_said_to_and_a_fork_adds_no_cases(claude, home):
    claude().calls(165).fork()
    found = results(list(runs_in([str(home / "claude")])))
    assert abs(float(found["Calls until the tail"].split()[0]) - 1) < 0.05
    assert found["Calls until the tail"].endswith("(median of 1 cycle)")
    assert found["The price of a compaction"] == "no cases"
