"""Each command's `--help` opens with its purpose and examples, in words that need no manual."""

import re
import shlex

import pytest

from ctxwatch.commands.arguments import parse
from ctxwatch.commands.flags import COMMANDS
from ctxwatch.commands.help_pages import PAGES
from ctxwatch.levers.registry import LEVERS

EVERY_COMMAND = ["monitor", *COMMANDS]
JARGON = "premium tail valley u eoq rent cycle excess floor ledger snapshot runaway cold hook context turn"


@pytest.fixture
def help_of(run, capsys, monkeypatch):
    def printed(*words, columns=80):
        monkeypatch.setenv("COLUMNS", str(columns))
        with pytest.raises(SystemExit, match="0"):
            run(*(word for word in words if word != "monitor"))
        return capsys.readouterr().out

    return printed


@pytest.mark.parametrize("command", EVERY_COMMAND)
def test_it_opens_with_a_purpose_and_examples_that_parse(help_of, command):
    purpose, examples, *_ = help_of(command, "--help").split("\n\n")
    assert " ".join(purpose.split()) == PAGES[command].purpose
    lines = re.findall(r"^  ctxwatch(.*?)(?: >.*| --beside .*)?$", examples, re.MULTILINE)
    assert len(lines) in (2, 3)
    assert command in [parse(shlex.split(line))[0] for line in lines]


@pytest.mark.parametrize("command", EVERY_COMMAND)
def test_it_uses_none_of_the_cost_models_terms(help_of, command):
    prose = re.sub(r"--\w+|turn (it|the guard|off)", "", " ".join(help_of(command, "-h").lower().split()))
    assert [term for term in JARGON.split() if re.search(rf"\b{term}s?\b", prose)] == []


def test_every_command_and_lever_is_listed(help_of):
    def listed(heading, text):
        return re.findall(r"^  (\S+)", text.partition(heading)[2].partition("\n\n")[0], re.MULTILINE)

    assert listed("commands,", help_of("--help")) == COMMANDS
    assert listed("levers:", help_of("tune", "--help")) == [lever.name for lever in LEVERS]


def test_it_fits_a_narrow_split(help_of):
    opening = help_of("--help", columns=44).partition("usage:")[0]
    assert 40 <= max(map(len, opening.splitlines())) <= 44


def test_help_is_also_a_word(help_of):
    assert (help_of("help"), help_of("help", "why")) == (help_of("--help"), help_of("why", "--help"))
