"""The browser on a year of history with a million calls.

"Nothing cached" keeps the history, and the size on disk leaves out the cache.
"""

import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from random import Random
from string import ascii_letters, digits
from uuid import UUID

from benchmarks import ROOT
from benchmarks.history import write_live_sessions
from benchmarks.terminal import Terminal
from benchmarks.verdict import COUNT, MEMORY, TIME, Row
from benchmarks.workbench import Build, Workbench, megabytes, side_by_side
from ctxwatch.ledger.call import ONE_HOUR, Call
from ctxwatch.ledger.ledger import Compaction, Ledger, LedgerInfo
from ctxwatch.ledger.manifest import manifest_of, pack
from ctxwatch.store.history import History

CALLS = 1_000_000
_LEDGERS = 20_000  # 50 calls each on average, as in the generated month
_MODELS = ("claude-opus-4-7", "claude-opus-4-6", "claude-sonnet-4-6")
_WORDS = ("fix", "parser", "billing", "flaky", "migrate", "review", "cache", "search", "login", "docs")
# Text that only each grouping's table has, in the order in which `b` goes through them.
_GROUPED = (
    "main",
    "no pull",
    "claude-opus",
    "100%",
    "local",
    "last day",
    "day↓",
    "week of",
    "month↓",
    "project-",
)
_PAUSE_SECONDS = 0.5
_TYPING = ("p", "a", "r", "s", *"\x7f" * 4, "-", "1", "\x7f", "\x7f")


def write_year(path: Path) -> None:
    """Straight into the history, since the transcripts would take 16 GB. A third are subagents' ledgers."""
    dice, now = Random(0), time.time()
    weights = [dice.lognormvariate(0, 1) for _ in range(_LEDGERS)]
    calls_per_weight, packed = CALLS / sum(weights), []
    for number, weight in enumerate(weights):
        own = str(UUID(int=dice.getrandbits(128)))
        if number % 3 < 2:
            project, start = f"project-{dice.randrange(40)}", now - dice.uniform(1, 365) * 86_400
            session = info = LedgerInfo("claude", own, title=" ".join(dice.sample(_WORDS, 4)))
            branch = dice.choice(["main", f"{dice.choice(_WORDS)}-{dice.randrange(200)}"])
        else:
            info = LedgerInfo("claude", own[:17], session.id)
        info.cwd, info.versions = f"/home/dev/{project}", ["2.1.226"]
        info.path = f"/home/dev/.claude/projects/-home-dev-{project}/{own}.jsonl"
        ledger = _ledger(info, max(1, round(weight * calls_per_weight)), start, branch, dice)
        packed.append((manifest_of(ledger), pack(ledger)))
    with closing(History(str(path), lock_wait=1)) as history:
        history.add(packed)


def _ledger(info: LedgerInfo, calls: int, at: float, branch: str, dice: Random) -> Ledger:
    ledger, model, context = Ledger(info), dice.choice(_MODELS), 0
    for _ in range(calls):
        at = round(at + dice.expovariate(1 / 20), 3)
        if context > 600_000:
            context = 0
            ledger.compacted(Compaction(at, at))
        read = context if dice.random() < 0.98 else 0
        context += int(dice.expovariate(1 / 1_400)) if context else 30_000
        key = "msg_01" + "".join(dice.choices(ascii_letters + digits, k=22))  # as random as a real one
        counts = 0, context - read, context - read, read, dice.randrange(50, 900), context
        call = Call(key, at, round(at - dice.uniform(2, 15), 3), model, *counts, trigger="tool", ttl=ONE_HOUR)
        call.branch, call.version, call.after_compaction = branch, "2.1.226", ledger.just_compacted
        ledger.calls.append(call)
        ledger.just_compacted = False
        info.saw(at)
    return ledger


def year(bench: Workbench) -> Iterator[Row]:
    """On the whole year, with ten live sessions. Only this build can open the history that it wrote."""
    home, build = bench.home("year"), Build(ROOT / "src", bench.ours.store).emptied()
    database = build.store / "data" / "ctxwatch" / "history.db"
    write_year(database)
    write_live_sessions(home, 10)
    yield Row("a year's history, in bytes a call", COUNT, round(database.stat().st_size / CALLS), 150)

    def browser(*flags: str) -> Terminal:
        return Terminal(build, home, 100, 40, ["history", *flags])

    def until(text: str, terminal: Terminal) -> float:
        with terminal:
            return terminal.until(text)

    what = "the browser on a year"
    with browser("--all") as terminal:
        terminal.wait_for("Pricing")
        waits = [terminal.answer("?", text, _PAUSE_SECONDS) for text in ("avoidable", "Pricing") * 3]
        yield Row(f"{what}, nothing cached", TIME, terminal.until("a day"))
        yield Row(f"{what}, nothing cached: memory", MEMORY, megabytes(terminal.pid, "VmHWM"), 150)
        yield Row.of_slowest(f"{what}, nothing cached: a key while it loads", waits, limit=0.3)

    first, monitor, month = side_by_side(
        3,
        lambda: until("Opening", browser()),
        lambda: until("ctxwatch", Terminal(build, home, 100, 40)),
        lambda: until("a day", browser()),
    )
    yield Row.of_growth(f"{what}: its first frame, against the monitor's", first, monitor, limit=1.5)
    yield Row(f"{what}, for its last 30 days", TIME, month)

    with browser("--all") as terminal:
        yield Row(f"{what}, again", TIME, terminal.until("a day"))
        changes = {"grouping": [terminal.answer("b", text, _PAUSE_SECONDS) for text in _GROUPED * 2]}
        changes["filter"] = []
        for way_there in ("/", "\rbbbbbb/"):  # by project, and then by session
            terminal.press(way_there)
            terminal.let_run(2)
            changes["filter"] += [terminal.answer(key, "▸", _PAUSE_SECONDS) for key in _TYPING]
        for change, times in changes.items():
            yield Row.of_slowest(f"{what}: a change of {change}", times, limit=0.2)
        yield Row(f"{what}, again: memory", MEMORY, megabytes(terminal.pid, "VmHWM"), 150)
    build.emptied()
