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


@pytest.mark.parametrize(
    ("environment", "user", "is_advised"),
    [
        ({}, {}, True),
        ({"FORCE_PROMPT_CACHING_5M": "1"}, {}, False),
        ({}, {"env": {"FORCE_PROMPT_CACHING_5M": "true"}}, False),
        ({}, {"env": {"FORCE_PROMPT_CACHING_5M": "1"}, "promptCacheTtl": "1h"}, False),
        ({"FORCE_PROMPT_CACHING_5M": "1"}, {"env": {"FORCE_PROMPT_CACHING_5M": "0"}}, True),
        ({"CLAUDE_CODE_PROMPT_CACHE_TTL": "5m"}, {}, False),
        ({"CLAUDE_CODE_PROMPT_CACHE_TTL": "soon", "CLAUDE_CODE_SUBAGENT_PROMPT_CACHE_TTL": "5m"}, {}, True),
    ],
)
def test_no_lifetime_is_advised_that_the_client_would_ignore(
    claude, say, settings, monkeypatch, environment, user, is_advised
):
    claude().call(100_000).calls(40, 0, after=900, read=0)
    settings(user)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    pages = say("tune", "--full"), say("report", "--full"), say("tune", "--lever", "lifetime")
    assert ["1-hour cache" in page for page in pages] == [is_advised] * 3
    assert is_advised or "FORCE_PROMPT_CACHING_5M" in pages[-1]


@pytest.mark.parametrize("values", [{"env": {"FORCE_PROMPT_CACHING_5M": "1"}}, {"promptCacheTtl": "5m"}])
def test_a_project_that_overrides_the_lifetime_adds_nothing_to_the_saving(
    claude, lever, settings, home, values
):
    for name in ("api", "web"):
        claude(name, cwd=str(home / name)).call(100_000).calls(40, 0, after=900, read=0)
    both = lever("lifetime")["saves_usd"]
    settings(values, home / "web" / ".claude")
    assert lever("lifetime")["saves_usd"] == pytest.approx(both / 2)
