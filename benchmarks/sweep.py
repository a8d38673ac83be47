"""Every command and screen, through each of its interfaces, on a small and a large mixture of agents.

A row whose work is `new_in` a version is only shown until that version is the last release, since an older
one has nothing like it to compare with.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from benchmarks.mixture import Size, write_ended_jobs, write_mixture
from benchmarks.terminal import Terminal
from benchmarks.verdict import TIME, TIME_TO_DRAW, Figures, Row
from benchmarks.workbench import Build, Workbench

_SIZES = {"small": Size(sessions=8, longest=150, live=2), "large": Size(sessions=400, longest=2_000, live=8)}
_ESCAPE = "\x1b"


class _Command(NamedTuple):
    """In `words`, SESSION is the longest transcript and FILE is that build's export."""

    words: str
    is_first: bool = False  # it starts with an empty store, and not after a run of its own
    prepared_by: str = ""  # a command that fills that store, untimed
    in_empty_home: bool = False
    status: int = 0
    new_in: str = ""


class _Program(NamedTuple):
    """A command on a terminal. It is timed until it first shows some text."""

    words: str
    shows: str


class _Screen(NamedTuple):
    """A screen that a key opens in the monitor."""

    name: str
    key: str
    shows: str
    new_in: str = ""


_COMMANDS = (
    *(_Command(words, is_first=True) for words in ("report --all", "why --all", "guard --all", "--once")),
    *(_Command(f"report --all{form}") for form in ("", " --full", " --json", " --csv", " --by day")),
    *(_Command(f"why --all{form}") for form in ("", " --json", " --folded")),
    *(_Command(f"tune --all{form}") for form in ("", " --full", " --json")),
    *(_Command(f"guard --all{form}") for form in ("", " --json")),
    *map(_Command, ("--once", "--json", "--line", "replay SESSION --once", "replay SESSION --json")),
    *map(_Command, ("why SESSION", "handoff SESSION", "doctor", "history --all", "history --export FILE")),
    _Command("history --import FILE", is_first=True, in_empty_home=True),
    _Command("forget --all --yes", is_first=True, prepared_by="history --all"),
)
_PROGRAMS = (
    _Program("report --all", "all time"),
    _Program("history --all", "a day"),
    _Program("replay SESSION", "pause"),
    _Program("watch", "Watching"),
    _Program("watch --json", "Watching"),
)
_SCREENS = (
    _Screen("details", "\r", "What to do"),
    _Screen("help", "?", "Keys"),
    _Screen("restart menu", "x", "new task", new_in="0.5.0"),
    _Screen("why screen", "w", "What it paid for"),
    _Screen("history browser", "h", "a day"),
)
_AWAY_LIST = _Screen("away list", "a", "copy resume", new_in="0.5.0")
_WITHOUT_INPUT = (_Command("setup", status=2), *map(_Command, ("demo --once", "--help", "--version")))


def sweep(bench: Workbench) -> Iterator[Row]:
    for name, size in _SIZES.items():
        mixture = _Mixture(bench, name, size)
        for command in _COMMANDS:
            yield from mixture.command(command)
        for program in _PROGRAMS:
            yield mixture.program(program)
        yield from bench.compare(partial(mixture.monitor, _SCREENS, ""))
        if name == "small":
            for command in _WITHOUT_INPUT:
                yield from mixture.command(command)
            yield mixture.program(_Program("demo", " live"))
        yield from mixture.after_jobs_ended()


class _Mixture:
    def __init__(self, bench: Workbench, name: str, size: Size) -> None:
        bench.forget()
        self._bench, self._name, self._size = bench, name, size
        self._home, self._empty = bench.home(f"sweep-{name}"), bench.home("sweep-empty")
        self._session = write_mixture(self._home, size)

    def command(self, command: _Command) -> list[Row]:
        is_cold = command.is_first and not command.prepared_by
        what = f"{self._name}: `{command.words}`" + (", nothing cached" if is_cold else "")
        home = self._empty if command.in_empty_home else self._home

        def trial(build: Build) -> Figures:
            if not build.has(command.new_in):
                return {}
            words = self._words(command.words, build)
            build = build.apart("first") if command.is_first else build
            if command.prepared_by:
                build.seconds(home, *command.prepared_by.split())
            return {(what, TIME): build.seconds(home, *words, status=command.status)}

        for build in () if command.is_first else self._bench.builds:
            trial(build)
        return self._bench.compare(trial)

    def program(self, program: _Program) -> Row:
        def trial(build: Build) -> float:
            with Terminal(build, self._home, 120, 40, self._words(program.words, build)) as terminal:
                return terminal.until(program.shows)

        return self._bench.compare_one(f"{self._name}: `{program.words}` on a terminal", TIME, trial)

    def monitor(self, screens: Sequence[_Screen], new_in: str, build: Build) -> Figures:
        if not build.has(new_in):
            return {}
        with Terminal(build, self._home, 120, 40) as terminal:
            times = {(f"{self._name}: the monitor", TIME): terminal.until(f"{self._size.live} live")}
            terminal.let_run(0.5)
            for screen in screens:
                if build.has(screen.new_in):
                    seconds = terminal.answer(screen.key, screen.shows, after=0.3)
                    times[f"{self._name}: its {screen.name}", TIME_TO_DRAW] = seconds
                    terminal.wait_for_silence()
                    terminal.press(_ESCAPE)
        return times

    def after_jobs_ended(self) -> Iterator[Row]:
        """Add jobs that ended while the user was away, which the monitor then reads and shows too."""
        write_ended_jobs(self._home)
        self._name += ", with ended jobs"
        yield from self.command(_Command("--once", new_in=_AWAY_LIST.new_in))
        yield from self._bench.compare(partial(self.monitor, [_AWAY_LIST], _AWAY_LIST.new_in))

    def _words(self, words: str, build: Build) -> list[str]:
        paths = {"SESSION": self._session, "FILE": build.store / "export"}
        return [str(paths.get(word, word)) for word in words.split()]
