"""What recent versions of Codex CLI add: compression, titles, code mode and usage records."""

import json
import math

import pytest
import zstandard
from pytest import approx

from ctxwatch.agents.catalog import Catalog
from ctxwatch.engine.reader import Reader
from ctxwatch.handoff.source import handoff_of
from tests.builders import engine_on, look, snapshot_of

SUMMARY_USAGE = {"input_tokens": 11_000, "cached_input_tokens": 10_000, "output_tokens": 2_000}


def compress(writer, frames=1):
    data, plain = writer.path.read_bytes(), writer.path
    size = len(data) // frames + 1
    writer.path = plain.with_name(f"{plain.name}.zst")
    writer.path.write_bytes(
        b"".join(zstandard.compress(data[at : at + size]) for at in range(0, len(data), size))
    )
    plain.unlink()
    return writer


def rename(writer, home, name):
    with (home / "codex" / "session_index.jsonl").open("a") as index:
        print(json.dumps({"id": writer.id, "thread_name": name}), file=index)


def ledger_of(writer, max_bytes=math.inf):
    catalog = Catalog([str(writer.path)])
    catalog.scan()
    reader = Reader(catalog.sources[str(writer.path)], with_items=True)
    while reader.is_loading:
        reader.advance(math.inf, math.inf, max_bytes)
    (ledger,) = reader.ledgers.values()
    return ledger


def script(writer, source, output="done"):
    writer.line("response_item", type="custom_tool_call", name="exec", call_id="c", input=source).call()
    return writer.line("response_item", type="custom_tool_call_output", call_id="c", output=output)


@pytest.mark.parametrize("frames", [1, 3])
def test_a_rollout_that_is_compressed_counts_once(codex, report, frames):
    writer = codex().event("user_message", message="Port it").calls(90)
    before, calls = report()["totals"], list(ledger_of(writer).calls)
    compress(writer, frames)
    assert report()["totals"] == before
    assert list(ledger_of(writer, max_bytes=1).calls) == calls
    assert handoff_of("codex", str(writer.path), writer.id).first_prompt == "Port it"


def test_a_damaged_compressed_rollout_is_named(codex, run):
    path = compress(codex().calls(3)).path
    path.write_bytes(b"junk" + path.read_bytes())
    assert f"{path}: damaged" in run("doctor").out


def test_a_thread_continued_in_a_second_rollout_is_one_session_under_its_name(codex, home, report):
    first = codex().calls(2)
    earlier = first.path.rename(home / "aside")
    second = codex(at=first.at, history_base={"thread_id": first.id})
    second.context, second.total = first.context, first.total
    second.calls(3).path.rename(first.path.with_stem(f"{first.path.stem}_{'b' * 36}"))
    earlier.rename(first.path)
    assert report()["totals"]["calls"] == 5
    rename(compress(first), home, "Port")
    assert [(row["title"], row["calls"]) for row in report()["sessions"]] == [("Port", 5)]


def test_a_rename_reaches_the_monitor_and_the_history_though_the_rollout_is_unchanged(codex, home, report):
    writer, engine = codex().event("thread_name_updated", thread_name="Old").call(), engine_on()
    assert snapshot_of(engine, writer.at).sessions[0].title == report()["sessions"][0]["title"] == "Old"
    for name in ("Newer", "Newest", " "):
        rename(writer, home, name)
    assert engine.poll(writer.at).sessions[0].title == report()["sessions"][0]["title"] == "Newest"
    assert handoff_of("codex", str(writer.path), writer.id).title == "Newest"
    writer.path.unlink()
    assert report()["sessions"][0]["title"] == "Newest"


def test_a_prompt_is_a_completed_item_and_counts_once_if_logged_both_ways(codex):
    text = "# Open tabs\n## My request for Codex:\nTidy up"
    writer = codex().event("item_completed", item={"type": "UserMessage", "content": [{"text": text}]})
    assert writer.seen().title == "Tidy up"
    (call,) = ledger_of(writer.event("user_message", message=text).call()).calls
    assert (call.trigger, len(call.items)) == ("prompt", 1)


@pytest.mark.parametrize(
    ("source", "kind", "label", "edits"),
    [
        ('text(await tools.exec_command({cmd: "say \\"hi\\""}))', "command", 'say "hi"', False),
        ("tools.exec_command({cmd: 'a'}); tools.exec_command({\"cmd\": `b`})", "command", "a; b", False),
        ("await tools.apply_patch(\"*** Update File: a.py\\n+cmd: 'x'\")", "tool", "apply_patch", True),
        ("await tools.exec_command({cmd})", "tool", "exec_command", False),
        ("text(1 + 1)", "tool", "exec", False),
    ],
)
def test_code_mode(codex, source, kind, label, edits):
    asking, following = ledger_of(script(codex(), source).call()).calls
    assert (following.items[0].kind, following.items[0].label, asking.edits) == (kind, label, edits)


@pytest.mark.parametrize("record_first", [True, False])
def test_only_the_compactions_usage_record_is_billed(codex, record_first):
    writer = codex().line("token_usage_record", response_id="a", usage={"input_tokens": 10_000}).call(10_000)
    lines = [
        ("token_usage_record", {"response_id": "b", "usage": SUMMARY_USAGE}),
        ("compacted", {"compaction_response_id": "b"}),
    ]
    for kind, payload in lines if record_first else reversed(lines):
        writer.line(kind, 1, **payload)
    assert (writer.seen().main_cost_usd, writer.seen().compaction_cost_usd) == approx((0.025, 0.035))


def test_a_compaction_that_a_count_repeats_or_a_fork_replays_is_not_billed_again(codex):
    counted = codex("a").line("token_usage_record", response_id="b", usage=SUMMARY_USAGE)
    counted.call(11_000, read=10_000, output=2_000).line("compacted", compaction_response_id="b")
    assert counted.seen().cost_usd == approx(0.035)
    fork = codex("b", forked_from_id="gone").line("token_usage_record", response_id="c", usage=SUMMARY_USAGE)
    assert fork.line("compacted", compaction_response_id="c").call(1_000).seen().compaction_cost_usd == 0


def test_only_a_compaction_in_the_thick_of_a_turn_is_automatic(codex):
    writer = codex().event("task_started").call().line("compacted", 1).call()
    writer.line("token_usage_record", response_id="b", usage=SUMMARY_USAGE)
    writer.line("compacted", 1, compaction_response_id="b").call().event("task_complete")
    writer.event("task_started").line("compacted", 1)
    assert [
        (compaction.automatic, compaction.tokens_before) for compaction in ledger_of(writer).compactions
    ] == [
        (True, None),
        (True, 11_000),
        (False, None),
    ]


def test_allowances_stay_apart_and_a_null_window_loses_nothing(codex):
    writer = codex()
    week = {"used_percent": 62, "window_minutes": 10_080, "resets_at": writer.at + 9_000}
    writer.call(
        rate_limits={"limit_id": "codex", "primary": week | {"window_minutes": None}, "secondary": week}
    )
    writer.call(rate_limits={"limit_id": "codex_other", "primary": week | {"used_percent": 3}})
    assert {(plan.limit_id, plan.window_minutes, plan.used) for plan in look(now=writer.at).limits} == {
        (None, 0, 0.62),
        (None, 10_080, 0.62),
        ("codex_other", 10_080, 0.03),
    }


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("automatic", [True, False])
def test_under_a_custom_provider_the_compactions_call_is_not_an_ordinary_one(codex, named, automatic):
    writer = codex().event("task_started").calls(3)
    if not automatic:
        writer.event("task_complete").event("task_started")
    ledger = ledger_of(writer.compact_by_a_call(named).call())
    assert [call.role for call in ledger.calls] == ["thread"] * 3 + ["compaction", "thread"]
    assert [(event.automatic, event.tokens_before) for event in ledger.compactions] == [(automatic, 39_350)]


@pytest.mark.parametrize(
    ("recorded", "expected"),
    [("flex", (False, "flex")), ("priority", (True, "")), ("default", (False, "")), (None, (False, ""))],
)
def test_a_call_has_the_tier_that_was_in_force(codex, recorded, expected):
    writer = codex().event("thread_settings_applied", thread_settings={"service_tier": recorded})
    assert [(call.fast, call.tier) for call in ledger_of(writer.call()).calls] == [expected]


def test_a_negative_count_is_zero_and_the_call_is_kept(codex):
    session = codex().call(9_000, read=8_000, output=-1, input_tokens=-5).seen()
    assert (session.calls, session.tokens.cache_read, session.tokens.output) == (1, 8_000, 0)
