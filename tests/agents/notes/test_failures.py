"""Which failed commands, commits and pull requests a hand-off note lists."""

import pytest

from ctxwatch.agents.notes.notebook import Notebook
from ctxwatch.agents.notes.tools import note_use


def after(*commands):
    notes = Notebook("/src/api")
    for command in commands:
        notes.ran(*command)
    return notes.handoff()


def standing(*commands):
    return [failure.command for failure in after(*commands).failures]


@pytest.mark.parametrize(
    ("failed", "passed"),
    [
        ("make test", "make test"),
        ("make test", "make -j4 lint test"),
        ("make test ARGS=tests/a.py", "make test"),
        ("pytest tests/test_lex.py::test_tabs -x", "pytest tests/test_lex.py"),
        ("pytest tests/test_lex.py", "uv run python -m pytest -q --tb short --maxfail 1 tests/"),
        ("pytest -k 'tabs or spaces'", ".venv/bin/pytest"),
        ("pytest tests/a.py tests/b.py", "cd /src/api && CI=1 timeout 60 pytest 2>&1 | tail -5"),
        ("pytest tests/a.py", "make test"),
        ("pytest", "pytest > /tmp/log 2>&1 && echo fine"),
        ("pytest", "pytest; git status"),
        ("go test ./lex -run TestTabs -v", "go test -race -count=1 ./..."),
        ("go test ./lex/scan", "go test ./lex/..."),
        ("cargo test -p lex tabs", "cargo test --workspace"),
        ("npm test -- lex.test.ts", "npm run test"),
        ("npx vitest run src/lex.test.ts", "pnpm test"),
        ("npx tsc --noEmit", "npx -y tsc --noEmit && npm test"),
        ("cd web && npm test", "npm --prefix web test"),
        ("ruff check src/a.py", "ruff check ."),
        ("python manage.py test shop.tests", "python3 manage.py test"),
        ("python -m unittest tests.test_lex.Tabs", "python -m unittest tests.test_lex"),
        ("python gen.py", "python3 gen.py"),
        ("python -c 'import lex'", "python3 -c 'from api import lex'"),
        ("python - <<'E'\nimport lex; make(1)\nE", "python - <<'E'\nimport api\nE"),
        ("python gen.py && pytest", "pytest"),
        ("git push", "git push -u origin fix"),
        ("cargo build", "cargo test"),
        ("npm run test:unit", "npm test"),
        ("mvn -pl lex test -Dtest=Tabs", "mvn test"),
        ("./gradlew :lex:test --tests Tabs", "./gradlew test"),
        ("bash -c 'pytest tests/a.py'", "pytest -p no:cacheprovider --cov src"),
        ("docker compose run --rm app pytest tests/a.py", "docker compose exec -T app pytest"),
        ("./run.sh --only lex", "./run.sh"),
    ],
)
def test_the_same_or_a_wider_invocation_clears_a_failure(failed, passed):
    assert standing((failed, 1, "boom")) == [failed]
    assert standing((failed, 1, "boom"), (passed, 0, "12 passed, 0 failed")) == []


@pytest.mark.parametrize(
    ("failed", "passed"),
    [
        ("pytest", "pytest tests/test_lex.py"),
        ("pytest", "pytest -k tabs"),
        ("pytest", "pytest --lf"),
        ("pytest", "pytest --collect-only"),
        ("pytest", "pytest --ignore=tests/slow"),
        ("pytest", "echo pytest; which pytest"),
        ("pytest tests/a.py tests/b.py", "pytest tests/a.py"),
        ("pytest tests/lexer", "pytest tests/lex"),
        ("pytest", "npm test"),
        ("make test", "make"),
        ("make test", "make lint"),
        ("make test", "make -n test"),
        ("npm run test:e2e", "npm test"),
        ("npm run build", "npm run lint"),
        ("cd web && npm test", "cd server && npm test"),
        ("go test -race ./...", "go test ./..."),
        ("go test ./...", "go test"),
        ("go test ./lex", "go test ."),
        ("ruff check .", "ruff format ."),
        ("ruff check . && mypy", "mypy"),
        ("python gen.py", "python other.py"),
        ("./deploy.sh prod", "./deploy.sh staging"),
        ("git push", "git pull"),
        ("./run.sh", "./run.sh --only lex"),
        ("cargo test", "cargo build"),
    ],
)
def test_a_narrower_or_another_invocation_clears_no_failure(failed, passed):
    assert standing((failed, 1, "boom"), (passed, 0, "fine")) == [failed]


@pytest.mark.parametrize(
    ("command", "code", "output"),
    [
        ("grep -rn tabs src", 1, ""),
        ("cd src && rg 'a|b' | head", 1, ""),
        ("git diff --exit-code", 1, "-raise error"),
        ("git -C lib grep tabs", 1, ""),
        ("diff a b", 1, "< error"),
        ("[ -f .env ] && cat .env", 1, ""),
        ("command -v uv", 1, ""),
        ("ls missing", 2, "No such file"),
        ("pytest | grep FAILED", 1, ""),
        ("make && grep -c tabs out.txt", 1, "cc -o lex lex.c\n0"),
        ("npm run dev", 130, ""),
        ("npm outdated", 1, "left-pad"),
        ("gh pr checks", 8, "pending"),
        ("seq 100000 | head -1", 141, "1"),
        ("cat ci.log | tail", 0, "3 failed"),
        ("gh run view 7 --log | tail", 0, "FAILED test_tabs"),
    ],
)
def test_an_exit_code_that_is_no_failure(command, code, output):
    assert standing((command, code, output)) == []


@pytest.mark.parametrize("command", ["pytest 2>&1 | tail -3", "pytest || true", "pytest; echo done"])
def test_where_the_exit_code_is_hidden_the_output_tells(command):
    assert standing(("pytest tests/a.py", 1, ""), (command, 0, "\x1b[31m2 failed\x1b[0m, 9 passed")) == [
        command
    ]
    assert standing(("pytest", 1, ""), (command, 0, "ImportError: no lex")) == ["pytest"]
    assert standing((command, 0, "2 failed"), (command, 0, "11 passed")) == []


def test_with_pipefail_the_exit_code_counts_through_a_pipe():
    assert standing(("set -o pipefail; ./gen | tail", 3, "boom")) == ["set -o pipefail; ./gen | tail"]


def test_failed_tests_show_that_what_came_ahead_of_them_passed():
    chain = ("ruff check . && pytest", 1, "1 failed")
    assert standing(("ruff check .", 1, "E501"), chain) == [chain[0]]
    assert standing(chain, ("pytest", 0, "")) == []


def test_a_commit_clears_what_came_before_it_and_not_what_came_after():
    made = "[fix 1a2b3c4] Mend the lexer\n"
    assert standing(("pytest", 1, ""), ("git commit -am x", 0, made), ("mypy", 1, "")) == ["mypy"]
    assert standing(("pytest", 1, ""), ("git commit -am x", 1, "nothing to commit")) == ["pytest"]
    both = ("git commit -am x && git push", 1, f"{made}rejected")
    assert standing(("pytest", 1, ""), both) == [both[0]]
    assert standing(both, ("git push", 0, "")) == []


def test_each_failure_is_listed_once_with_its_latest_output_and_its_folder():
    work = after(("make", 2, "old"), ("npm test", 1, "", "/src/api/web"), ("make", 2, "new"))
    assert [(failure.command, failure.output) for failure in work.failures] == [
        ("cd /src/api/web && npm test", ""),
        ("make", "new"),
    ]


@pytest.mark.parametrize(
    "output",
    [
        "The user doesn't want to proceed with this tool use.",
        "[Request interrupted by user for tool use]",
        "Exit code 137\n[Request interrupted by user for tool use]",
        "Permission to use Bash has been denied.",
        "PreToolUse:Bash hook error: not on main",
        "The user rejected permission to use this specific tool call.",
        "Tool execution aborted",
        "collecting\n\nCommand aborted",
    ],
)
def test_a_command_that_was_refused_or_stopped_neither_failed_nor_passed(output):
    notes = Notebook()
    note_use(notes, "bash", {"command": "make"}, "Permission denied (publickey)", True)
    note_use(notes, "bash", {"command": "make"}, output, True)
    assert [failure.output for failure in notes.handoff().failures] == ["Permission denied (publickey)"]


HERE = 'git add -A && git commit -q -m "$(cat <<\'EOF\'\nMend "tabs" (again)\n\nWhy; and | how.\nEOF\n)"'


@pytest.mark.parametrize(
    ("command", "code", "output", "commits"),
    [
        ("git commit -m x", 0, "[main (root-commit) 6c065a9] Begin\n 3 files changed", ["6c065a9 Begin"]),
        ("git -C lib cherry-pick 12", 0, "[detached HEAD 6c065a9] Pick", ["6c065a9 Pick"]),
        ("git commit -qam 'Mend it'", 0, "", ["Mend it"]),
        ("git commit -qm Mend; git log --oneline -2", 0, "6c065a9 Mend\n1a2b3c4 Old", ["6c065a9 Mend"]),
        ("git commit -m Mend | tail -1", 0, " 1 file changed", ["Mend"]),
        (HERE, 0, "", ['Mend "tabs" (again)']),
        ("git commit -q -F - <<E\nMend it\nE\ngit push", 0, "", ["Mend it"]),
        ("git commit -qm Mend; git status", 0, "nothing to commit, working tree clean", []),
        ("git commit -m Mend", 1, "ruff....Failed", []),
        ("git commit --dry-run -m Mend", 0, "", []),
        ("git diff --quiet || git commit -qm Mend", 0, "", []),
        ("cat log.txt; echo git commit", 0, "[main 6c065a9] Old", []),
    ],
)
def test_commits(command, code, output, commits):
    assert after((command, code, output)).commits == commits


def test_a_commit_that_was_amended_or_undone_is_not_listed():
    one, two = (("git commit -m x", 0, f"[main {name * 7}] {name}") for name in "ab")
    assert after(one, two, ("git commit --amend", 0, "[main ccccccc] c")).commits == [
        "aaaaaaa a",
        "ccccccc c",
    ]
    assert after(one, two, ("git reset --soft HEAD~1", 0, "")).commits == ["aaaaaaa a"]


def test_only_a_pull_request_that_was_opened_is_listed():
    address = "https://github.com/o/api/pull/"
    work = after(
        ("gh pr view 5", 0, f"{address}5"),
        ("gh pr create --fill", 1, f'a pull request for branch "a" already exists:\n{address}6'),
        ("git push && gh pr create --title 'Mend it' --body 'See #5'", 0, f"{address}new/fix\n{address}7"),
    )
    assert (work.pull_requests, work.failures) == ([f"{address}7 Mend it"], [])


ONE, TWO = (("git commit -m x", 0, f"[main {name * 7}] {name}") for name in "ab")


@pytest.mark.parametrize(
    ("command", "code", "output", "commits"),
    [
        ("git reset HEAD~1 --soft", 0, "", ["aaaaaaa a"]),
        ("git reset --soft HEAD^^", 0, "", []),
        (f"git reset --hard {'a' * 40}", 0, "", ["aaaaaaa a"]),
        ("git reset HEAD^ -- lex.py", 0, "", ["aaaaaaa a", "bbbbbbb b"]),
        ("git commit -qm c && git reset --soft HEAD~", 0, "", ["aaaaaaa a", "bbbbbbb b"]),
        ("git reset --soft HEAD~2 && git commit -m c && git push", 1, "[main ccccccc] c", ["ccccccc c"]),
        ("git commit -q --amend --no-edit", 0, "", ["aaaaaaa a", "b"]),
        (
            "git commit -m c && git commit --amend -m d",
            0,
            "[main ccccccc] c\n[main ddddddd] d",
            ["aaaaaaa a", "bbbbbbb b", "ddddddd d"],
        ),
        ("git commit -qm c && git push", 1, "error: failed to push some", ["aaaaaaa a", "bbbbbbb b", "c"]),
    ],
)
def test_resets_and_commits_count_in_their_order(command, code, output, commits):
    assert after(ONE, TWO, (command, code, output)).commits == commits


@pytest.mark.parametrize("command", ["git revert HEAD && pytest", "git cherry-pick 12 && pytest"])
def test_a_failure_after_any_kind_of_commit_stands(command):
    assert standing((command, 1, "[main 6c065a9] Pick\n1 failed")) == [command]


@pytest.mark.parametrize(
    ("command", "output", "is_cleared"),
    [
        ("pytest > log 2>&1 &", "", False),
        ("pytest > log; echo $?", "1", False),
        ("pytest > log; echo $?", "0", True),
        ("pytest | head -1", "=== test session starts ===", False),
        ("pytest | tail -1", "no tests ran in 0.1s", False),
        ("git stash && pytest; git stash pop", "12 passed", False),
        ("git stash && pytest; git stash pop && pytest", "12 passed", True),
    ],
)
def test_an_invocation_clears_nothing_unless_it_shows_that_the_work_passes(command, output, is_cleared):
    assert standing(("pytest", 1, "1 failed"), (command, 0, output)) == ([] if is_cleared else ["pytest"])


def test_each_pull_request_gets_its_own_address():
    old, new = (f"https://github.com/o/api/pull/{number}" for number in (9, 10))
    assert after(("gh pr view 9 && gh pr create -t B", 0, f"{old}\n{new}")).pull_requests == [f"{new} B"]
    both = after(("gh pr create -t A && gh pr create -t B", 0, f"{old}\n{new}"))
    assert both.pull_requests == [f"{old} A", f"{new} B"]
