"""The guard's rules, one in each file, shared by the monitor, the hooks and the replay of past sessions.

To add a rule, write one file here, and list its class in `rules/registry.py`. This rule stops a run after a
number of calls:

    from ctxwatch.rules.rule import RunRule
    from ctxwatch.snapshot import Run

    class CallLimit(RunRule):
        name = "calls"  # the key under [guard]
        default = None

        def parse(self, value: object) -> float:
            return int(str(value))

        def measure(self, run: Run) -> float:
            return run.calls

        def description(self, limit: float) -> str:
            return f"Stop a run at {limit} calls"

        def in_monitor(self, run: Run, limit: float) -> list[str]:
            return [f"It has made {run.calls} calls"]

The setting, the monitor's banner, the hooks, and the trial in `ctxwatch guard` all follow. Extend `DayRule`
for a limit on the whole day, or `ColdPromptRule` to hold a prompt. Override `headroom` to let the tool hook
skip its full check while the limit is far off. A rule that needs a new fact about a run takes it from a new
field of `Run`, filled in `economics/runs.py` and `guard/logic/trial.py`.
"""
