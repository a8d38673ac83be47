import json

import pytest

from ctxwatch.commands.editing import open_journal
from ctxwatch.ledger.setting import Setting
from ctxwatch.levers.lever import Lever, Proposal
from ctxwatch.levers.registry import LEVERS


class Brevity(Lever):
    """A whole lever: each call would have cost 20 cents less."""

    name = "brevity"
    writes = "always"
    result = int
    measured = 0

    def measure(self, priced):
        self.measured += 1
        return len(priced.steps)

    def recommend(self, usage):
        calls = sum(result for *_, result in self.results(usage.sessions))
        return Proposal(
            verdict="set", action="Ask for brief replies", saves_usd=calls / 5, saves_cautious_usd=calls / 5
        )

    def changes(self, proposal, client):
        return [Setting("~/claude/settings.json", "brief", "yes", '"brief": "yes"')]


@pytest.fixture
def brevity():
    LEVERS.append(Brevity())
    yield LEVERS[-1]
    LEVERS.pop()


def test_a_listed_lever_is_measured_once_recommended_shown_and_applied(brevity, claude, run, home):
    claude().call().calls(41)
    report, tune = (" ".join(run(command, "--all", "--full").out.split()) for command in ("report", "tune"))
    command = "`ctxwatch tune --apply --all`"
    assert (
        f'~$8.40 Ask for brief replies. Put "brief": "yes" in ~/claude/settings.json, or run: {command}'
        in report
    )
    assert ("1. Ask for brief replies. Saves ~$8.40." in tune, command in tune) == (True, True)
    assert run("tune", "--apply", "--all", "--yes").status == 0
    assert json.loads((home / "claude" / "settings.json").read_text()) == {"brief": "yes"}
    assert ([entry.purpose for entry in open_journal().entries()], brevity.measured) == (["brevity"], 1)
