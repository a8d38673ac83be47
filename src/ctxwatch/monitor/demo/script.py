"""The demo's invented sessions, each a generator that writes a transcript.

A generator yields the time of its next lines, and writes them when it is resumed.

    fix flaky test        waits for permission to run a command
    docs pass             has finished, and shows its last words
    add dark mode         has just begun, at the left end of its valley
    design review         has asked a question; its cache expires at 50 seconds, and the next call pays
    parser rewrite        grows expensive at 10 seconds, and goes on from a hand-off note at 85
    migrate billing       compacts at 20 seconds, and shows when that has paid back
    upgrade deps          keeps failing `npm test`, and is a runaway at 45 seconds
    watch the build       wakes to a cold cache at 70 seconds
    port the CLI to Rust  speeds up at two minutes, and its plan is about to run out
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

from ctxwatch.ledger.call import FIVE_MINUTES, ONE_HOUR
from ctxwatch.ledger.handoff import CLOSING, FOLDER, OPENING, Section
from ctxwatch.monitor.demo.writers import ClaudeWriter, CodexWriter, ToolCall

_NOTE = f"""parser rewrite {OPENING}

{FOLDER}/src/compiler

## {Section.FIRST_PROMPT}
> Rewrite the parser so that errors carry source positions.

## {Section.LAST_MESSAGE}
> Expressions now carry their positions. Statements are next, from parse_block.

{CLOSING} on "parser rewrite")"""

Script = Iterator[float]

_TOOL_CALLS: tuple[ToolCall, ...] = (
    ("Read", "src/lexer.py", 1_900),
    ("Bash", "pytest -q", 700),
    ("Edit", "src/parser.py", 60),
    ("Bash", "git diff", 1_100),
    ("Read", "src/parser.py", 2_600),
    ("Bash", "ruff check .", 120),
    ("Edit", "tests/test_parser.py", 60),
)


def _work(
    writer: ClaudeWriter | CodexWriter, start: float, calls: int, every: float, scale: float = 1
) -> Script:
    chance = Random(calls)
    for number in range(calls):
        at, (tool, given, tokens) = start + number * every, chance.choice(_TOOL_CALLS)
        yield at
        writer.call(at, (tool, given, round(tokens * scale * chance.uniform(0.4, 1.6))))


def _drifts_into_the_tail(folder: Path, start: float) -> Script:
    writer = ClaudeWriter(
        folder / "claude", "parser rewrite", "compiler", "claude-opus-5-6", ONE_HOUR, 30_000
    )
    writer.prompt(start - 4_000, "Rewrite the parser so that errors carry source positions.")
    yield from _work(writer, start - 4_000, calls=50, every=30)
    writer.call(start - 2_500, ("Bash", "pytest -vv", 7_000))
    yield from _work(writer, start - 2_470, calls=76, every=32.5)
    yield from _work(writer, start, calls=90, every=0.8)
    writer.call(
        start + 72, says="Expressions now carry their positions. Statements are next, from parse_block."
    )
    yield start + 85
    successor = ClaudeWriter(
        folder / "claude", "parser rewrite", "compiler", "claude-opus-5-6", ONE_HOUR, 29_000
    )
    writer.hand_off_to(start + 85, successor, _NOTE)
    yield from _work(successor, start + 86, calls=50, every=2.4)
    successor.call(start + 206, says="Every parse error now has a line and a column.")


def _waits_for_permission(folder: Path, start: float) -> Script:
    writer = ClaudeWriter(folder / "claude", "fix flaky test", "web", "claude-sonnet-5-6", ONE_HOUR, 34_000)
    writer.prompt(start - 1_500, "Find out why the checkout test fails one run in ten.")
    yield from _work(writer, start - 1_500, calls=60, every=25, scale=0.5)
    writer.ask_permission(start - 5, "rm -rf node_modules && npm ci")
    yield start + 74
    writer.answer(start + 74, 400)
    yield from _work(writer, start + 75, calls=25, every=5, scale=0.5)
    writer.call(start + 200, says="The test raced the cart's save. It now passes 200 times in a row.")


def _compacts(folder: Path, start: float) -> Script:
    writer = ClaudeWriter(folder / "claude", "migrate billing", "api", "claude-opus-5-6", ONE_HOUR, 36_000)
    writer.prompt(start - 3_000, "Move the invoices to the new schema.")
    yield from _work(writer, start - 3_000, calls=126, every=23.9)
    yield start + 20
    writer.compact(start + 20, down_to=33_000)
    yield from _work(writer, start + 26, calls=60, every=3)
    writer.call(start + 204, says="The migration is ready. Shall I run it against staging?")


def _goes_cold(folder: Path, start: float) -> Script:
    writer = ClaudeWriter(
        folder / "claude", "design review", "docs", "claude-fable-5-1", FIVE_MINUTES, 48_000
    )
    expires_at = start + 50
    writer.prompt(expires_at - 1_400, "Read the design and tell me what is missing.")
    yield from _work(writer, expires_at - 1_400, calls=55, every=20, scale=3.4)
    writer.prompt(expires_at - FIVE_MINUTES, "Sum it up.")
    writer.call(expires_at - FIVE_MINUTES, says="Retries are missing. Shall I draft that section?")
    yield expires_at + 10
    writer.prompt(expires_at + 10, "Back from lunch. Go on.")
    writer.call(expires_at + 10, says="The section on retries is in design.md.")


def _loops(folder: Path, start: float) -> Script:
    writer = ClaudeWriter(
        folder / "claude", "watch the build", "infra", "claude-sonnet-5-6", FIVE_MINUTES, 22_000
    )
    writer.prompt(start - 1_800, "Fix the pipeline, then check it every ten minutes.")
    yield from _work(writer, start - 1_800, calls=30, every=20)
    for firing in range(-1, 50):
        at = start + 70 + 600 * firing
        yield at
        writer.wake_up(at)
        writer.call(at, ("Bash", "gh run list", 300))
        writer.call(at, says="The build is green.")


def _runs_away(folder: Path, start: float) -> Script:
    writer = ClaudeWriter(folder / "claude", "upgrade deps", "web", "claude-opus-5-6", ONE_HOUR, 31_000)
    writer.prompt(start - 900, "Upgrade every dependency, and keep the tests passing.")
    yield from _work(writer, start - 900, calls=44, every=20, scale=0.6)
    for attempt in range(14):
        yield (at := start - 3 + 5 * attempt)
        writer.call(at, ("Bash", "npm test", 900), fails=True)
    yield start + 66
    writer.prompt(start + 66, "Stop. The test database is down.")
    writer.call(start + 66, says="Stopped. Tell me when the database is back.")


def _has_finished(folder: Path, start: float) -> Script:
    writer = ClaudeWriter(folder / "claude", "docs pass", "site", "claude-sonnet-5-6", ONE_HOUR, 21_000)
    writer.prompt(start - 700, "Fix the broken links, and open a pull request.")
    yield from _work(writer, start - 700, calls=24, every=22, scale=0.5)
    writer.call(start - 160, says="All 14 pages build, and the pull request is open.")


def _has_just_begun(folder: Path, start: float) -> Script:
    writer = ClaudeWriter(folder / "claude", "add dark mode", "mobile", "claude-sonnet-5-6", ONE_HOUR, 26_000)
    writer.prompt(start - 20, "Add a dark mode to the settings screen.")
    yield from _work(writer, start - 18, calls=22, every=10)
    writer.call(start + 202, says="Dark mode follows the system's setting.")


def _runs_in_codex(folder: Path, start: float) -> Script:
    writer = CodexWriter(
        folder / "codex", start - 1_200, "port the CLI to Rust", "tools", "gpt-5.6-sol", 24_000
    )
    yield from _work(writer, start - 1_200, calls=28, every=42, scale=0.4)
    yield from _work(writer, start - 2, calls=16, every=7, scale=0.4)
    writer.points_a_call = 2.5
    yield from _work(writer, start + 110, calls=8, every=3, scale=4)


SESSIONS: tuple[Callable[[Path, float], Script], ...] = (
    _drifts_into_the_tail,
    _waits_for_permission,
    _compacts,
    _goes_cold,
    _loops,
    _runs_away,
    _runs_in_codex,
    _has_finished,
    _has_just_begun,
)
