"""Writes sessions as pi, Gemini CLI and OpenCode do, under a given home and through the same methods."""

import json
import sqlite3
from contextlib import closing

from tests.builders import (
    FIRST_CONTEXT,
    GROWTH,
    OUTPUT,
    READ,
    START,
    WRITE,
    Transcript,
    iso,
    look,
    session_id,
)

SONNET = "claude-sonnet-4-6"


class Writer(Transcript):
    def grown(self, grow, read):
        """Return the next call's reads, and the rest of its context."""
        before, self.count = self.context, self.count + 1
        self.context += grow if grow is not None else GROWTH if before else FIRST_CONTEXT
        read = min(before, self.context) if read is None else read
        return read, self.context - read

    def seen(self, after=0, **settings):
        shown = look(self.path, now=self.at + after, **settings).sessions
        return next(session for session in shown if session.id == self.id)


def charged(read, written, output):
    return read * READ + written * WRITE + output * OUTPUT


class Pi(Writer):
    def __init__(self, home, name="one", model=SONNET, at=START, path=None, **header):
        self.home, self.name, self.id, self.model = home, name, session_id(f"pi {name}"), model
        folder = home / ".pi" / "agent" / "sessions" / "--src-api--"
        super().__init__(path or folder / f"2026-12-01T12-00-00-000Z_{self.id}.jsonl", at)
        self.line("session", **{"version": 3, "id": self.id, "cwd": "/src/api"} | header)

    def line(self, kind, after=0, /, **fields):
        return self.write({"type": kind, "id": f"{self.path.stat().st_size:08x}"} | fields, after)

    def prompt(self, text="Go on."):
        return self.line("message", 1, message={"role": "user", "content": [{"type": "text", "text": text}]})

    def usage(self, read=0, written=0, output=0, usd=None, **more):
        cost = {"total": charged(read, written, output) if usd is None else usd}
        return {"input": 0, "cacheRead": read, "cacheWrite": written, "output": output, "cost": cost} | more

    def call(self, grow=None, *, after=10, read=None, output=0, text="", blocks=(), usage=(), **fields):
        reply = {
            "role": "assistant",
            "provider": "anthropic",
            "model": self.model,
            "usage": self.usage(*self.grown(grow, read), output, **dict(usage)),
            "responseId": f"{self.name}-{self.count}",
            "timestamp": int((self.at + after - 2) * 1000),
            "content": [{"type": "text", "text": text}, *blocks],
        }
        return self.line("message", after, message=reply | fields)

    def use(self, tool, result="done", failed=False, **given):
        key = f"use-{self.count}"
        self.call(blocks=[{"type": "toolCall", "id": key, "name": tool, "arguments": given}])
        content = [{"type": "text", "text": result}]
        answer = {"role": "toolResult", "toolCallId": key, "toolName": tool, "content": content}
        return self.line("message", 1, message=answer | {"isError": failed})

    def title(self, text):
        return self.line("session_info", name=text)

    def compact(self):
        before, self.context = self.context, 0
        return self.line("compaction", 10, summary="s" * 400, tokensBefore=before, usage=self.usage(0, 1_000))

    def subagent(self, name, place="run-0/session.jsonl"):
        path = self.path.with_suffix("") / name / place
        return Pi(self.home, name, at=self.at, path=path, parentSession=str(self.path))

    def sums_up(self, *children):
        """Write a tool's result that repeats its subagents' totals. Each is a file or None, and writes."""
        results = [
            {"model": "anthropic/claude-haiku-4-5", "usage": {"cacheWrite": written, "cost": 0.01}}
            | ({"sessionFile": str(file)} if file else {})
            for file, written in children
        ]
        usage = self.usage(written=sum(written for _, written in children))
        result = {"role": "toolResult", "toolName": "subagent", "usage": usage}
        return self.line("message", 1, message=result | {"details": {"results": results}})

    def fork(self):
        fork = Pi(self.home, "fork", at=self.at + 60, parentSession=str(self.path))
        fork.context = self.context
        return fork.raw(self.path.read_bytes().partition(b"\n")[2])


class Gemini(Writer):
    def __init__(self, home, name="one", model="gemini-3.1-pro-preview", at=START, parent=None):
        self.home, self.name, self.id, self.model = home, name, session_id(f"gemini {name}"), model
        project = home / ".gemini" / "tmp" / "api"
        name = f"{parent}/{self.id}" if parent else f"session-2026-12-01T12-00-{self.id[:8]}"
        super().__init__(project / "chats" / f"{name}.jsonl", at)
        (project / ".project_root").write_text("/src/api")
        self.record({"sessionId": self.id, "projectHash": "0" * 64, "startTime": iso(at)})
        self.message("user", content=[{"text": "<session_context>Today is Tuesday."}])

    def record(self, line):
        return self.raw(json.dumps(line).encode() + b"\n")

    def message(self, kind, after=0, **fields):
        self.at += after
        key = f"{self.name}-{self.path.stat().st_size}"
        self.last = {"id": key, "timestamp": iso(self.at), "type": kind} | fields
        return self.record(self.last)

    def again(self, **changes):
        self.last |= changes
        return self.record(self.last)

    def prompt(self, text="Go on."):
        return self.message("user", 1, content=[{"text": text}])

    def call(self, grow=None, *, after=10, read=None, output=0, text="", **more):
        read, _ = self.grown(grow, read)
        tokens = {"input": self.context, "cached": read, "output": output} | more
        return self.message("gemini", after, content=text, model=self.model, tokens=None).again(tokens=tokens)

    def use(self, tool, result="done", failed=False, **given):
        tool = {"bash": "run_shell_command", "read": "read_file", "edit": "replace"}.get(tool, tool)
        asked = {"id": f"use-{self.count}", "name": tool, "args": given, "status": "scheduled"}
        output = f"{result}\nExit Code: 1" if failed else result
        response = [{"functionResponse": {"response": {"output": output}}}]
        status = "error" if failed and tool != "run_shell_command" else "success"
        self.call().again(toolCalls=[asked]).again(toolCalls=[asked | {"status": status, "result": response}])
        return self.again().message("user", 1, content=response)

    def title(self, text):
        return self.record({"$set": {"summary": text}})

    def compact(self):
        self.context = 0
        self.record({"$set": {"sessionId": self.id}}).prompt("<state_snapshot>All is well.")
        self.message("gemini", content=[{"text": "Got it. Thanks for the additional context!"}])
        return self.record({"$patch": {"removeIds": ["one-1"]}})

    def subagent(self, name):
        return Gemini(self.home, name, at=self.at, parent=self.id)

    def document(self):
        """Return the same session as an older client would have kept it."""
        header, *lines = map(json.loads, self.path.read_text().splitlines())
        return header | {"messages": list({line["id"]: line for line in lines if "id" in line}.values())}


_SESSION = "(id PRIMARY KEY, parent_id, directory, title, version, time_created)"
_TABLES = {
    1: f"""CREATE TABLE IF NOT EXISTS session {_SESSION};
        CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, time_created, data);
        CREATE TABLE IF NOT EXISTS part (id PRIMARY KEY, message_id, data);
        CREATE INDEX IF NOT EXISTS of_session ON message (session_id, time_created, id);
        CREATE INDEX IF NOT EXISTS of_message ON part (message_id, id);""",
    2: f"""CREATE TABLE IF NOT EXISTS session_v2 {_SESSION};
        CREATE TABLE IF NOT EXISTS session_message
            (id PRIMARY KEY, session_id, type, seq, time_created, data);
        CREATE TABLE IF NOT EXISTS session_part
            (message_id, ordinal, data, PRIMARY KEY (message_id, ordinal));
        CREATE INDEX IF NOT EXISTS in_order ON session_message (session_id, seq);""",
}


class OpenCode(Writer):
    generation = 2

    def __init__(self, home, name="one", model=SONNET, at=START, parent=None):
        self.home, self.name, self.id, self.model, self.rows = home, name, f"ses_{name}", model, []
        self.path, self.at, self.context, self.count = home / "data/opencode/opencode.db", at, 0, 0
        self.path.parent.mkdir(parents=True, exist_ok=True)
        version = {1: "1.19.5", 2: "2.2.5"}[self.generation]
        self.listing = (self.id, parent, "/src/api", "New session - 2026-12-01", version, int(at * 1000))
        self.enrol()

    @property
    def table(self):
        return "session" if self.generation == 1 else "session_v2"

    def enrol(self):
        with closing(sqlite3.connect(self.path)) as database:
            database.executescript(f"PRAGMA journal_mode = WAL; {_TABLES[self.generation]}")
            database.execute("CREATE TABLE IF NOT EXISTS credential (secret)")
        self.sql(f"INSERT INTO {self.table} VALUES (?, ?, ?, ?, ?, ?)", *self.listing)

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.path, isolation_level=None)) as database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute(statement, values)
        return self

    def row(self, kind, data, parts=(), number=None):
        """Adds a row, or writes the one with this number again."""
        number = len(self.rows) if number is None else number
        self.rows[number : number + 1] = [(kind, data, parts)]
        key, created = f"msg_{self.name}_{number:04}", data["time"]["created"]
        if self.generation == 2:
            values = key, self.id, kind, number, created, json.dumps(data | {"content": list(parts)})
            return self.sql("REPLACE INTO session_message VALUES (?, ?, ?, ?, ?, ?)", *values)
        role = {"role": "assistant", "summary": True} if kind == "compaction" else {"role": kind}
        self.sql("REPLACE INTO message VALUES (?, ?, ?, ?)", key, self.id, created, json.dumps(data | role))
        for place, part in enumerate(parts):
            self.sql("REPLACE INTO part VALUES (?, ?, ?)", f"{key}_{place}", key, json.dumps(part))
        return self

    def times(self, after):
        self.at += after
        return {"created": int(self.at * 1000) - 500, "completed": int(self.at * 1000)}

    def billed(self, read, written, output=0, usd=None, **more):
        tokens = {"input": 0, "output": output, "cache": {"read": read, "write": written}} | more
        model = {"model": {"id": self.model, "providerID": "anthropic"}}
        if self.generation == 1:
            model = {"modelID": self.model, "providerID": "anthropic"}
        return model | {"tokens": tokens, "cost": charged(read, written, output) if usd is None else usd}

    def prompt(self, text="Go on."):
        if self.generation == 1:
            data = {"time": self.times(1), "summary": {"diffs": []}}
            return self.row("user", data, [{"type": "text", "text": text}])
        return self.row("user", {"time": self.times(1), "text": text})

    def call(self, grow=None, *, after=10, read=None, output=0, text="", parts=(), usage=(), **tokens):
        data = self.billed(*self.grown(grow, read), output, **dict(usage), **tokens)
        data |= {"time": self.times(after), "finish": "tool-calls" if parts else "stop"}
        mirror = {"type": "step-finish", "tokens": data["tokens"]}
        return self.row("assistant", data, [{"type": "text", "text": text}, *parts, mirror])

    def use(self, tool, result="done", failed=False, **given):
        state = {"status": "completed", "input": given, "metadata": {"exit": int(failed)}}
        if self.generation == 1:
            return self.call(parts=[{"type": "tool", "tool": tool, "state": state | {"output": result}}])
        content = [{"type": "text", "text": result}]
        return self.call(parts=[{"type": "tool", "name": tool, "state": state | {"content": content}}])

    def title(self, text):
        return self.sql(f"UPDATE {self.table} SET title = ? WHERE id = ?", text, self.id)

    def compact(self):
        self.context, ending = 0, {"status": "completed", "reason": "auto"}
        if self.generation == 1:
            self.row("user", {"time": self.times(1)}, [{"type": "compaction", "auto": True}])
            ending = {"finish": "stop"}
        return self.row("compaction", self.billed(0, 1_000) | ending | {"time": self.times(10)})

    def subagent(self, name):
        return type(self)(self.home, name, at=self.at, parent=self.id)

    def fork(self):
        fork = type(self)(self.home, "fork", at=self.at + 60)
        for row in self.rows:
            fork.row(*row)
        fork.context = self.context
        return fork

    def upgrade(self):
        """Copies the rows into the second generation's tables, where a compaction has no tokens or id."""
        self.generation = 2
        self.enrol()
        for number, (kind, data, parts) in enumerate(list(self.rows)):
            if kind == "compaction":
                self.row(
                    kind, {"status": "completed", "time": self.rows[number - 1][1]["time"]}, (), number - 1
                )
            else:
                self.row(kind, data, parts, number)
        return self


class OpenCode1(OpenCode):
    generation = 1

    def steps(self, *outputs):
        """Write one reply that takes a request for each output. Its row has the last one's tokens."""
        ends = [self.billed(*self.grown(None, None), output) | {"type": "step-finish"} for output in outputs]
        row = ends[-1] | {"cost": sum(end["cost"] for end in ends), "time": self.times(10), "finish": "stop"}
        return self.row("assistant", row, ends)

    def as_files(self):
        """Write the session as versions before the database did."""
        storage, (_, parent, directory, title, version, created) = self.path.parent / "storage", self.listing
        about = {"parentID": parent, "directory": directory, "title": title, "version": version}
        files = {f"session/p1/{self.id}": about | {"id": self.id, "time": {"created": created}}}
        for number, (kind, data, parts) in enumerate(self.rows):
            key = f"msg_{self.name}_{number:04}"
            files[f"message/{self.id}/{key}"] = data | {"role": kind}
            files |= {f"part/{key}/prt_{place}": part for place, part in enumerate(parts)}
        for name, content in files.items():
            (storage / name).parent.mkdir(parents=True, exist_ok=True)
            (storage / f"{name}.json").write_text(json.dumps(content, indent=2))
        return self
