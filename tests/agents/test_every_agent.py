"""What must hold for each of pi, Gemini CLI and both generations of OpenCode."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from random import Random

import pytest
from pytest import approx

from ctxwatch.handoff.source import handoff_of
from ctxwatch.render.advice import advice_line
from ctxwatch.snapshot import Tokens
from tests.agents.writers import Gemini, OpenCode, OpenCode1, Pi
from tests.builders import START, WRITE, agreed_costs, cache_only, engine_on, iso, look, snapshot_of
from tests.mutation import busy, exercise, mutated, rows_of, write_rows
from tests.test_samples import SAMPLES


def among(*kinds):
    return pytest.mark.parametrize("writer", kinds, indirect=True)


@pytest.fixture(params=[Pi, Gemini, OpenCode1, OpenCode])
def writer(request, home):
    return request.param(home)


def test_it_is_found_by_default_under_a_path_and_by_any_name(writer, home, tmp_path):
    writer.prompt("Mend the parser").call(10_000, output=100).call(500, output=20)
    renamed = shutil.copy(writer.path, tmp_path / "copy")
    for paths in ([], [home], [writer.path], [renamed]):
        (session,) = look(*paths).sessions
        tokens = session.tokens
        assert (session.id, session.title, session.calls) == (writer.id, "Mend the parser", 2)
        assert (tokens.input + tokens.cache_write, tokens.cache_read, tokens.output) == (10_500, 10_000, 120)
    assert (writer.title("Parser").seen().title, writer.seen().project) == ("Parser", "api")


def test_the_monitor_and_the_report_agree_and_the_history_outlives_the_source(writer, run, report):
    (cost,) = agreed_costs(run, busy(writer).path).values()
    assert report()["totals"]["cost_usd"] == approx(cost)
    writer.path.unlink()
    assert report()["totals"]["cost_usd"] == approx(cost)


def test_a_compaction_in_the_thick_of_a_turn_is_automatic_and_opens_a_cycle(writer):
    assert writer.prompt().calls(8).use("bash", command="ls").compact().seen().just_compacted
    session = writer.call(30_000).seen()
    assert (session.calls, session.cycles, [restart.kind for restart in session.restarts]) == (
        10,
        2,
        ["auto"],
    )
    assert session.compaction_cost_usd == approx(0 if isinstance(writer, Gemini) else 1_000 * WRITE)


def test_heavy_items_are_named_and_counted_once(writer):
    writer.calls(5).use("bash", "x" * 9_000, command="make test").call(4_000)
    session = writer.use("read", "x" * 900, path="/src/api/a.py").call(2_000).seen()
    assert [(item.kind, item.label, item.tokens, item.times) for item in session.heavy] == [
        ("command", "make test", 4_000, 1),
        ("file", "a.py", 2_000, 1),
    ]


def test_advice_uses_the_agents_own_commands(writer):
    line = advice_line(writer.calls(250).seen(), writer.at)
    clear, compact = ("/clear", "/compress") if isinstance(writer, Gemini) else ("/new", "/compact")
    assert f"New task: {clear} " in line
    assert compact in line


@among(Gemini, OpenCode1, OpenCode)
def test_a_subagent_costs_its_parent(writer):
    alone = writer.call().seen().cost_usd
    writer.subagent("scout").call(after=0.6)
    for session in (writer.seen(1), *look().sessions):
        assert (session.id, session.subagent_cost_usd) == (writer.id, approx(alone))


@among(Pi, OpenCode1, OpenCode)
def test_a_fork_pays_only_for_its_own_calls(writer, run):
    cost = writer.prompt().calls(3).compact().calls(2).seen().cost_usd
    fork = writer.fork().call(1_000, read=0)
    assert agreed_costs(run) == approx({writer.id: cost, fork.id: fork.context * WRITE})
    assert (fork.seen().calls, fork.seen().copied_calls) == (6, 5)
    assert "agrees" in run("doctor").out


@among(Pi, OpenCode1, OpenCode)
def test_an_unknown_model_takes_the_clients_price_unless_that_is_nothing(writer):
    writer.model = "mystery-1"
    assert writer.call(usage={"usd": 0}).seen().cost_usd is None
    writer.model = "mystery-2"
    session = writer.call(usage={"usd": 0.25}).seen()
    assert (session.cost_usd, session.client_priced_models) == (approx(0.25), ("mystery-2",))


def test_a_hand_off(writer):
    writer.prompt("Mend the parser").title("Parser").use("read", path="lex.py").use("edit", path="parse.py")
    writer.use("edit", failed=True, path="missing.py").use("bash", "1 failed", True, command="make test")
    todos = [{"content": "Read", "status": "completed"}, {"content": "Test", "status": "pending"}]
    writer.use("todowrite", todos=todos).compact().prompt("Now the tests").call(text="One still fails.")
    note = handoff_of(writer.seen().dialect.name, str(writer.path), writer.id)
    assert (note.title, note.cwd, note.first_prompt) == ("Parser", "/src/api", "Mend the parser")
    assert ([request.text for request in note.requests], note.tasks) == (["Now the tests"], ["Test"])
    assert (note.reads, note.edits) == ({"/src/api/lex.py": 1}, ["/src/api/parse.py"])
    assert (note.failures[0].command, note.last_message) == ("make test", "One still fails.")
    assert note.failures[0].output.startswith("1 failed")


def test_reading_as_it_grows_and_from_saved_progress_ends_as_one_reading_does(writer):
    engine, now = engine_on(), START + 86_400
    for _ in range(3):
        for write in (writer.prompt, writer.call, lambda: writer.use("bash", command="ls"), writer.compact):
            write()
            resumed = engine_on(store=cache_only())
            assert snapshot_of(engine, now) == snapshot_of(resumed, now) == look()
            resumed.save()


def test_an_earlier_time(writer, run):
    writer.calls(10)
    assert json.loads(run("--json", "--all", "--at", iso(START + 45)).out)["sessions"][0]["calls"] == 4


@pytest.mark.parametrize("seed", range(5))
def test_damage_never_raises(writer, seed):
    path = busy(writer).path
    if isinstance(writer, OpenCode):
        write_rows(path, data := mutated(rows_of(path), Random(seed)))
    else:
        path.write_bytes(data := mutated(path.read_bytes(), Random(seed)))
    assert exercise(path).skipped_lines <= data.count(b"\n")


def test_tune_sets_the_agents_own_limit_and_then_finds_it_held(writer, run, home):
    writer.model = "claude-opus-5-6"
    writer.call().calls(390, 1_500)
    wanted = json.loads(run("tune", "--all", "--json").out)["recommended_tokens"]
    assert run("tune", "--all", "--apply", "--yes").status == 0
    (tuned,) = json.loads(run("tune", "--all", "--json").out)["by_agent"]
    assert (tuned["verdict"], tuned["limit"]["tokens"]) == ("held", approx(wanted, abs=1_100))


def test_an_agent_that_is_not_installed_loads_none_of_its_reader():
    code = (
        "import sys; from ctxwatch.agents.catalog import Catalog; Catalog.of([]).scan(); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    ours = {name for name in loaded.split() if name.count(".") == 3 and ".claude." not in name}
    assert {name for name in ours if ".codex." not in name} == {
        f"ctxwatch.agents.{agent}.{module}"
        for agent in ("pi", "gemini", "opencode")
        for module in ("agent", "files")
    }
    assert not {"zstandard", "ctxwatch.agents.codex.decoder"} & set(loaded.split())


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="set CTXWATCH_SAMPLES to a folder of real samples")
@pytest.mark.parametrize("agent", ["pi", "gemini", "opencode1", "opencode"])
def test_the_real_clients_files(agent, tmp_path, report, run):
    folder = SAMPLES / "agents" / agent
    expected = json.loads((folder / "expected.json").read_text())["in_files"]
    for dump in folder.rglob("*.sql"):
        with closing(sqlite3.connect(tmp_path / "opencode.db")) as database:
            database.executescript(dump.read_text())
        folder = tmp_path
    totals = report("--all", folder)["totals"]
    assert totals["calls"] == expected.pop("calls")
    assert Tokens(**totals["tokens"]) == Tokens(**expected)
    assert agreed_costs(run, folder)


@pytest.mark.parametrize("output", [-1, -(10**30), 0.0])
def test_a_negative_count_is_zero_and_the_call_is_kept(writer, output):
    session = writer.call(10_000).call(500, output=output).seen()
    assert (session.calls, session.tokens.output, session.skipped_lines) == (2, 0, 0)
    assert session.tokens.cache_read == 10_000


@among(Pi, OpenCode1, OpenCode)
@pytest.mark.parametrize("usd", [-9_250.0, 1e308, "free"])
def test_an_impossible_cost_is_unknown_and_the_call_is_kept(writer, usd):
    writer.model = "openrouter/auto"
    session = writer.call(10_000, usage={"usd": usd}).seen()
    assert (session.calls, session.cost_usd, session.skipped_lines) == (1, None, 0)


def test_a_prompt_count_that_leaves_out_the_cache_keeps_its_reads(home, codex):
    for writer in (
        codex().call(input_tokens=1_000, cached_input_tokens=70_000),
        Gemini(home).call(input=1_000, cached=70_000),
    ):
        assert writer.seen().tokens == Tokens(input=1_000, cache_read=70_000)
