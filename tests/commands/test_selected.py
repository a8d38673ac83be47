"""A command reads the words of the sessions that it explains in one pass, and keeps no other session's."""

import os
from pathlib import Path

import pytest

from ctxwatch.system.folders import cache_folder
from tests.builders import START, iso

DAY = 86_400
COMMANDS = pytest.mark.parametrize("command", ["report", "why"])


@pytest.fixture
def sessions(claude):
    """Two sessions in different projects, ten days apart. Each reads a file that is named after it."""
    writers = []
    for name, at in (("early", START), ("late", START + 10 * DAY)):
        writer = (
            claude(name, at=at, cwd=f"/work/{name}").prompt().use("Read", file_path=f"{name}.go").calls(3)
        )
        os.utime(writer.path, (writer.at, writer.at))
        writers.append(writer)
    return writers


@COMMANDS
def test_a_first_run_decodes_no_line_twice(command, sessions, run, lines_decoded):
    run(command, "--all")
    assert len(lines_decoded) == len(set(map(bytes, lines_decoded))) > 0


@COMMANDS
@pytest.mark.parametrize(
    ("flags", "explained"),
    [
        (["--all"], {"early", "late"}),
        (["--all", "--project", "early"], {"early"}),
        (["--all", "--until", iso(START + DAY)], {"early"}),
        (["--since", iso(START + DAY)], {"late"}),
    ],
)
def test_the_cache_has_no_words_of_a_session_that_was_left_out(command, flags, explained, sessions, run):
    assert run(command, *flags).status == 0
    cached = b"".join(path.read_bytes() for path in Path(cache_folder()).iterdir())
    assert {name for name in ("early", "late") if f"{name}.go".encode() in cached} == explained
