"""Which of a repository's files Claude Code 2.1.358 reads, for a session that is not at its root."""

import json

import pytest

from ctxwatch.clients.claude import ClaudeSettings
from ctxwatch.ledger.setting import LimitInputs


@pytest.mark.parametrize("cwd", ["repo/src/deep", "worktree", "worktree/src"])
@pytest.mark.parametrize(
    ("windows", "limit"),
    [
        ({"repo/.claude/settings.local.json": 100_000}, 67_000),
        ({"repo/.claude/settings.local.json": 150_000, "{}/.claude/settings.local.json": 100_000}, 117_000),
        ({"{}/.claude/settings.local.json": 100_000}, 67_000),
        ({"repo/.claude/settings.json": 100_000, "repo/src/.claude/settings.local.json": 100_000}, 367_000),
    ],
)
def test_only_the_roots_local_file_counts_and_it_is_the_strongest(tmp_path, cwd, windows, limit):
    files = {name.format(cwd): json.dumps({"autoCompactWindow": size}) for name, size in windows.items()}
    files |= {"repo/.git/HEAD": "", "worktree/.git": "gitdir: ../repo/.git/worktrees/one"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    inputs = LimitInputs(cwd=str(tmp_path / cwd), model="claude-opus-4-7", window=1_000_000)
    assert ClaudeSettings().limits({}, inputs)[0].tokens == limit
