"""The recipe in `rules/__init__.py`, followed in a copy of the source: one file, and one line."""

import json
import os
import re
import shutil
import subprocess
import sys
from textwrap import dedent

import pytest

from tests.guard.client import given_by
from tests.test_architecture import SOURCE


@pytest.fixture
def ctxwatch(tmp_path, monkeypatch):
    rules = shutil.copytree(SOURCE, tmp_path / "src" / "ctxwatch") / "rules"
    recipe = (rules / "__init__.py").read_text()
    (rules / "calls.py").write_text(dedent("".join(re.findall(r"^    .*\n", recipe, re.MULTILINE))))
    listed = (rules / "registry.py").read_text().replace("    ColdCache(),", "    ColdCache(), CallLimit(),")
    (rules / "registry.py").write_text(f"from ctxwatch.rules.calls import CallLimit\n{listed}")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "src"), prepend=os.pathsep)

    def run(*arguments, stdin=b""):
        command = [sys.executable, "-m", "ctxwatch", *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout.decode()

    return run


def test_every_part_of_the_guard_follows_it(ctxwatch, session, configure, last_fault):
    configure("[guard]\ncalls = 5")
    writer = session().calls(4).run_by("busy")
    assert ctxwatch("guard", "--hook", stdin=given_by(writer)) == ""
    writer.call()  # too cheap for the other rules' headroom to run out
    assert "It has made 5 calls" in ctxwatch("--once")
    answer = json.loads(ctxwatch("guard", "--hook", stdin=given_by(writer)))
    assert (answer["continue"], "the limit for `calls`" in answer["systemMessage"]) == (False, True)
    found = json.loads(ctxwatch("guard", "--json"))
    assert (found["rules"]["calls"], found["stops"][0]["rule"], found["receipts"][0]["rule"]) == (
        5,
        "calls",
        "calls",
    )
    assert "Stop a run at 5 calls" in ctxwatch("guard")
    assert last_fault() is None
