"""The guard's hooks, which run in the client's way, and `watch`, which runs for weeks."""

import json
import sys
import time
from collections.abc import Iterator
from random import Random

from benchmarks.history import Transcript
from benchmarks.live import idle_cost, live_in_history
from benchmarks.terminal import Terminal
from benchmarks.workbench import CTXWATCH, Result, Workbench, at_most, side_by_side

_SUBAGENTS = 50


def hooks(bench: Workbench) -> Iterator[Result]:
    home = bench.home("hooks")
    main = Transcript.under(home, Random(5), time.time() - 7_000).add_calls(6_100, gap=1)
    main.is_attended, main.at = False, time.time() - 100
    for _ in range(_SUBAGENTS):
        subagent = main.subagent()
        subagent.is_attended = False
        subagent.add_calls(20, gap=1)
    bench.forget()

    def after_a_call(event: str) -> float:
        main.at = time.time()
        given = {"hook_event_name": event, "session_id": main.session, "prompt": "Go on."}
        given["transcript_path"] = str(main.add_calls(1, gap=0).path)
        return bench.seconds(home, CTXWATCH, "guard", "--hook", stdin=json.dumps(given).encode())

    def pricing() -> float:
        for headroom in bench.folder.glob("cache/ctxwatch/*.headroom"):
            headroom.unlink()
        return after_a_call("PostToolBatch")

    with bench.settings("[guard]\nrun = 1000"):
        bare, priced, quick, prompt = side_by_side(
            40,
            lambda: bench.seconds(home, sys.executable, "-c", "pass"),
            pricing,
            lambda: after_a_call("PostToolBatch"),
            lambda: after_a_call("UserPromptSubmit"),
        )
    assert not list(bench.folder.glob("state/ctxwatch/*fault*")), "a hook that gives up is not a fast one"
    large = f"{main.path.stat().st_size / 1e6:.0f} MB with {_SUBAGENTS} subagents"
    yield at_most("the tool hook, well under budget, against `python -c pass`", quick, bare, 3)
    yield at_most(f"the tool hook, pricing a run on {large}", priced, bare, 10)
    yield at_most("the prompt hook on the same", prompt, bare, 10)


def watch(bench: Workbench) -> Iterator[Result]:
    costs = []
    for arguments, ready in (((), "100 live"), (("watch",), "Watching")):
        environment = bench.environment(bench.history())
        with live_in_history(bench, 100), Terminal(environment, arguments=arguments) as terminal:
            costs.append(idle_cost(terminal, ready))
    (most_cpu, most_memory), (cpu, memory) = costs
    measured = f"{cpu:.1%} of a core and {memory:.0f} MB, against {most_cpu:.1%} and {most_memory:.0f} MB"
    what = "`watch`, idle with 100 live sessions, against the monitor"
    yield Result(what, measured, "no more", cpu <= most_cpu and memory <= most_memory)
