"""Generates the sweep's inputs: a home with the sessions of five agents, written as the tests write them.

The sweep is there to find what the other benchmarks miss, so these differ from `history.py` in their seed,
their agents and their shape: most sessions are short and a few are long, with shell pipelines, failures,
compactions, forks and subagents. Change `_SEED` once the source has been tuned on them.
"""

import json
import os
import time
from pathlib import Path
from random import Random
from typing import NamedTuple

from tests.agents.writers import Gemini, OpenCode, Pi
from tests.builders import Claude, Codex, Transcript

_SEED = 20_261
_COMMANDS = (
    "cargo test -p crate_{} 2>&1 | tail -40",
    "rg -n 'fn handle_{}' crates/ && git status --short",
    "sed -n 1,220p crates/server/src/route_{}.rs",
    "cd web && npm run lint -- src/page{}.tsx",
)
_OUTPUT = (
    "warning: unused variable: `état`\n  --> crates/server/src/route.rs:88:13\n"
    '88 |     let body = format!("{{\\"id\\": {}}}", request.id);\n'
    "test routes::rejects_an_expired_token ... ok\n"
) * 400


class Size(NamedTuple):
    sessions: int
    longest: int  # the calls of the longest session
    live: int


class _Codex(Codex):
    """Has the methods that the other agents' writers share."""

    def prompt(self, text: str) -> Codex:
        return self.event("task_started", 1).event("user_message", message=text)

    def use(self, _tool: str, result: str, failed: bool, command: str) -> Codex:
        use = {"call_id": f"call_{self.total}"}
        arguments = json.dumps({"cmd": command})
        self.line("response_item", 2, type="function_call", name="exec_command", arguments=arguments, **use)
        output = f"Wall time: 0.4 seconds\nProcess exited with code {int(failed)}\nOutput:\n{result}"
        self.line("response_item", 1, type="function_call_output", output=output, **use)
        return self.call(output=300, rate_limits={"primary": {"used_percent": 12, "window_minutes": 300}})

    def compact(self) -> Codex:
        return self.compact_by_a_call()


def write_mixture(home: Path, size: Size) -> Path:
    """Returns the longest transcript, which is live."""
    dice, now = Random(_SEED), time.time()
    for number in range(size.sessions):
        agent = (Claude, _Codex, Claude, Pi, _Codex, Claude, Gemini, OpenCode)[number % 8]
        folder = {Claude: home, _Codex: home / ".codex"}.get(agent, home)
        where = {"cwd": f"/src/service-{dice.randrange(9)}"} if agent in (Claude, _Codex, Pi) else {}
        session = agent(folder, f"past-{number}", at=now - dice.uniform(2, 80) * 86_400, **where)
        _work(session, min(size.longest // 2, round(10 * dice.paretovariate(1.2))), dice)
        if agent is Claude and dice.random() < 0.3:
            _work(session.launch(f"helper-{number}"), dice.randrange(5, 40), dice)
        if agent is Claude and number % 7 == 2:
            _work(session.fork(f"fork-{number}"), 10, dice)
    for number in range(size.live):
        calls = 60 if number else size.longest
        _work(Claude(home, f"live-{number}", ttl="1h", at=now - 60 - 11.2 * calls), calls, dice)
    return max((home / "projects").glob("*/*.jsonl"), key=os.path.getsize)


def write_ended_jobs(home: Path) -> None:
    """Each ended with a question some hours ago, with nobody there."""
    for number in range(4):
        job = Claude(home, f"job-{number}", at=time.time() - (5 + number) * 3_600)
        job.prompt("Update the lock file.").calls(20).says("Shall I push it?")


def _work(session: Transcript, calls: int, dice: Random) -> None:
    for number in range(calls):
        if session.context > 170_000:
            session.compact()
        if number % 25 == 0:
            session.prompt(f"Make route {dice.randrange(500)} reject an expired token, and test it.")
        result, subject = _OUTPUT[: int(dice.expovariate(1 / 4_000))], dice.randrange(60)
        if isinstance(session, Claude) and number % 3:
            session.use(dice.choice(["Read", "Edit"]), result, output=250, file_path=f"/src/{subject}.rs")
        else:
            tool, command = "Bash" if isinstance(session, Claude) else "bash", dice.choice(_COMMANDS)
            session.use(tool, result, failed=dice.random() < 0.1, command=command.format(subject))
    if session.at < time.time() - 3_600 and not isinstance(session, OpenCode):
        os.utime(session.path, (session.at, session.at))
