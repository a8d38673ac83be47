"""The status line and the guard's hooks, which the client waits for.

Each build has transcripts of its own, so that it finds exactly one new call each time.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from random import Random

from benchmarks.history import Transcript
from benchmarks.verdict import COUNT, TIME, Row
from benchmarks.workbench import Build, Workbench, side_by_side

_SUBAGENTS = 50
_ROUNDS = 15
_MOST_MODULES = 130


def statusline(bench: Workbench) -> Iterator[Row]:
    bench.forget()
    homes = {build: bench.home(f"statusline-{build.store.name}") for build in bench.builds}

    @cache
    def transcript(build: Build, calls: int, is_attended: bool) -> Transcript:
        made = Transcript.under(homes[build], Random(calls), time.time() - 1.1 * calls).add_calls(1, gap=1)
        made.is_attended = is_attended
        return made.add_calls(calls - 1, gap=1, bulk=1 if is_attended else 0.2)

    def line(calls: int, is_attended: bool, added: int, build: Build) -> float:
        session = transcript(build, calls, is_attended)
        path = session.add_calls(added, gap=0).path if added else session.path
        given = {"transcript_path": str(path), "cost": {"total_duration_ms": time.time()}}
        return build.seconds(homes[build], "statusline", stdin=json.dumps(given).encode())

    for what, *case in (
        ("with nothing new", 6_100, True, 0),
        ("after a call", 50, True, 1),
        ("after a call, on a 100 MB transcript", 6_100, True, 1),
        ("after a call, in a run of 100 calls with no prompt", 100, False, 1),
        ("after a call, in a run of 20,000", 20_000, False, 1),
    ):
        yield _beside_python(bench, f"`statusline` {what}", partial(line, *case))
    session = transcript(bench.ours, 50, True).add_calls(1, gap=0)
    modules = _modules_loaded(bench.ours.environment(homes[bench.ours]), session.path)
    what = "ctxwatch's modules that it loads after a call, with no guard or subscription"
    yield Row(what, COUNT, modules, _MOST_MODULES)


def _modules_loaded(environment: dict[str, str], transcript: Path) -> int:
    code = "import sys, ctxwatch.cli; ctxwatch.cli.main(['statusline']); print(*sys.modules)"
    given = json.dumps({"transcript_path": str(transcript)})
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, input=given, text=True)
    return sum(name.partition(".")[0] == "ctxwatch" for name in printed.splitlines()[-1].split())


def hooks(bench: Workbench) -> Iterator[Row]:
    """The run has about 1,000 calls in 50 subagents, and its main transcript has 100 MB."""
    bench.forget()
    homes = {build: bench.home(f"hooks-{build.store.name}") for build in bench.builds}
    sessions = {build: _guarded_run(home) for build, home in homes.items()}

    def after_a_call(event: str, must_price: bool, build: Build) -> float:
        for headroom in build.store.glob("cache/ctxwatch/*.headroom") if must_price else ():
            headroom.unlink()
        main = sessions[build]
        main.at = time.time()
        given = {"hook_event_name": event, "session_id": main.session, "prompt": "Go on."}
        given["transcript_path"] = str(main.add_calls(1, gap=0).path)
        seconds = build.seconds(homes[build], "guard", "--hook", stdin=json.dumps(given).encode())
        assert not list(build.store.glob("state/ctxwatch/*fault*")), "a hook that gives up is not a fast one"
        return seconds

    for what, *case in (
        ("the tool hook, pricing a run", "PostToolBatch", True),
        ("the tool hook, well under budget", "PostToolBatch", False),
        ("the prompt hook", "UserPromptSubmit", False),
    ):
        yield _beside_python(bench, what, partial(after_a_call, *case))


def _guarded_run(home: Path) -> Transcript:
    (home / ".config/ctxwatch").mkdir(parents=True)
    (home / ".config/ctxwatch/config.toml").write_text("[guard]\nrun = 1000")
    main = Transcript.under(home, Random(5), time.time() - 7_000).add_calls(6_100, gap=1)
    main.is_attended, main.at = False, time.time() - 100
    for _ in range(_SUBAGENTS):
        subagent = main.subagent()
        subagent.is_attended = False
        subagent.add_calls(20, gap=1)
    return main


def _beside_python(bench: Workbench, what: str, trial: Callable[[Build], float]) -> Row:
    for build in bench.builds:
        trial(build)  # the first reads the whole transcript
    row = bench.compare_one(what, TIME, trial, _ROUNDS)
    bare = partial(bench.ours.seconds, bench.folder, "-c", "pass", program=sys.executable)
    return row.beside("a bare Python", *side_by_side(_ROUNDS, bare))
