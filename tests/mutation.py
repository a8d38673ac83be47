"""Transcripts that use most of each format, ways to damage them, and every view that must survive that."""

import json
import math
import sqlite3
from contextlib import closing, suppress

from pytest import approx

from ctxwatch.agents.catalog import Catalog
from ctxwatch.agents.registry import AGENTS
from ctxwatch.doctor.logic.price_audit import audit
from ctxwatch.economics.selection import Selection
from ctxwatch.engine.query import Query
from ctxwatch.handoff.text.note import handoff_note
from ctxwatch.monitor.text.details import details_body, what_to_do
from ctxwatch.monitor.text.json_output import snapshot_json
from ctxwatch.monitor.text.overview import whole_page
from ctxwatch.monitor.text.tmux_line import tmux_line
from ctxwatch.past.grouping import parts_of
from ctxwatch.past.scope import Scope
from ctxwatch.render.json_output import dump
from ctxwatch.report.extras import extras_of
from ctxwatch.report.logic.report import build_report
from ctxwatch.report.text.brief import brief_page
from ctxwatch.report.text.full import full_page
from ctxwatch.settings.settings import Settings
from ctxwatch.statusline.text import status_line
from ctxwatch.store.store import Store
from ctxwatch.tune.tuner import tune
from ctxwatch.why.profiler import Profiler
from ctxwatch.why.text.json_output import folded_stacks, why_json
from ctxwatch.why.text.page import why_page
from tests.builders import START, look

ODD_VALUES = [
    None,
    True,
    0,
    1,
    -1,
    0.5,
    10**8,
    10**30,
    1e308,
    "",
    "\ud83d",
    "\x1b[31m[/x]\0",
    "x" * 999,
    [],
    [[]],
    {},
]


def busy_claude(writer):
    writer.prompt("Fix it").calls(6, output=50).use("Read", "x" * 900, file_path="/src/api/a.py").call(9_000)
    writer.line("attachment", attachment={"type": "file", "filename": "b.py", "content": "y" * 99})
    writer.line("api-request", id="r").use("Edit").call(isSidechain=True, effort="high", version="2.1.358")
    writer.reply("late", input_tokens=50_000).calls(9).reply("late", input_tokens=50_000, output_tokens=70)
    writer.compact().calls(7).title("Fixed")
    for _ in range(2):
        writer.wake(after=600).call(read=0)
    return writer.close(**{writer.model: {"costUSD": 1.5, "inputTokens": 7}}).call()


def busy_codex(writer):
    writer.event("task_started").event("user_message", message="Port it").calls(6, output=50)
    writer.line(
        "response_item", type="function_call", name="shell", call_id="1", arguments='{"cmd": "ls"}'
    ).call()
    writer.line("response_item", type="function_call_output", call_id="1", output="x" * 900).call(read=0)
    writer.event("thread_settings_applied", thread_settings={"service_tier": "priority"}).line("compacted")
    limits = {"primary": {"used_percent": 5, "window_minutes": 300, "resets_at": START + 900_000}}
    return writer.calls(7, rate_limits=limits).event("task_complete")


def busy_recent_codex(writer):
    writer.event("task_started").event("item_completed", item={"type": "UserMessage", "content": ["Port it"]})
    script = 'await tools.exec_command({cmd: "ls"}); await tools.apply_patch("*** Add File: a.py")'
    writer.line("response_item", type="custom_tool_call", name="exec", call_id="1", input=script).call()
    writer.line("token_usage_record", response_id="r", usage={"input_tokens": 40_000, "output_tokens": 900})
    limits = {"limit_id": "other", "primary": {"used_percent": 5, "window_minutes": None}}
    return writer.line("compacted", compaction_response_id="r").calls(7, rate_limits=limits)


def busy(writer):
    """Write a busy session for pi, Gemini CLI or OpenCode."""
    writer.prompt("Fix it").calls(6, output=50).use("read", "x" * 900, path="/src/api/a.py").call(9_000)
    writer.use("bash", "1 failed", True, command="make").use("edit", path="a.py").compact().title("Fixed")
    writer.use("todowrite", todos=[{"content": "Test", "status": "pending"}])
    return writer.calls(6).prompt().call(after=600, read=0, text="Done.")


def rows_of(path):
    """Dump a database as JSON lines, one for each row, so that it can be damaged as a transcript is."""
    with closing(sqlite3.connect(path)) as database:
        database.row_factory, lines = sqlite3.Row, []
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            for row in map(dict, database.execute(f"SELECT * FROM {table}")):
                lines.append(
                    {"table": table} | row | ({"data": json.loads(row["data"])} if "data" in row else {})
                )
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def write_rows(path, data):
    """Replaces a database's rows with as many of these as SQLite will take."""
    with closing(sqlite3.connect(path)) as database, database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        for table in tables:
            database.execute(f"DELETE FROM {table}")
        for line in data.splitlines():
            with suppress(ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
                row = json.loads(line)
                table = tables[tables.index(row.pop("table"))]
                values = [
                    json.dumps(value) if isinstance(value, dict | list) else value for value in row.values()
                ]
                with suppress(sqlite3.Error):
                    database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)


def mutated(data, dice):
    lines = [json.loads(line) for line in data.splitlines()]
    for _ in range(dice.randrange(1, 60)):
        holder = dice.choice(lines)
        while holder:
            key = dice.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not isinstance(holder[key], dict | list) or dice.random() < 0.1:
                holder[key] = json.loads(json.dumps(dice.choice(ODD_VALUES)))
                break
            holder = holder[key]
    damaged = bytearray("".join(json.dumps(line) + "\n" for line in lines).encode())
    for _ in range(dice.randrange(4)):
        damaged[dice.randrange(len(damaged))] = dice.randrange(256)
    return bytes(damaged)


def exercise(path):
    snapshot, settings = look(path, now=START + 1_700), Settings(since=math.inf)
    query = Query(Catalog.of([str(path)]), Store(), settings)
    query.sync()
    past = query.past(Selection())
    report = build_report(past, snapshot.pain, tune(query, past, Scope()))
    audit(past.sessions, settings.book)
    lines, digest = whole_page(snapshot, 60), extras_of(query, past, math.inf, None)
    for page in (brief_page, full_page) if report.totals.calls else ():
        lines += page(report, digest, (), 80, {})
    why = Profiler(query).why(parts_of(past.sessions))
    bill = approx(report.totals.cost_usd or 0, rel=1e-6, abs=1e-6)
    assert sum(turn.cost_usd or 0 for turn in why.turns) == bill
    assert sum(part.cost_usd for part in why.parts) == bill
    lines += why_page(why, (), {}, 80, 50) if why.parts else []
    texts = [tmux_line(snapshot), *folded_stacks(why.parts)]
    for session in snapshot.sessions:
        with suppress(OSError):
            handoff_note(AGENTS[session.dialect.name].read_handoff(str(path), session.id))
        lines += details_body(session, 60, 8, snapshot.pain) + what_to_do(session, (), 60, snapshot.at)
        texts.append(status_line(session, "", snapshot.limits, snapshot.at, 80, colour=False))
    assert all(
        text.replace("\u200c", "").replace("\u200d", "").isprintable()
        for text in [*texts, *(line.plain for line in lines)]
    )
    assert json.loads(dump([report, snapshot_json(snapshot), why_json(why)]))
    return snapshot
