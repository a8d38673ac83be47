import pytest

from tests.builders import START

DAY = 86_400


@pytest.fixture
def week(claude, codex):
    """Three projects, two agents, and a session that changes branch, model and day. START is a Tuesday."""
    parser = claude("parser", cwd="/src/compiler", gitBranch="main").title("parser rewrite").calls(30)
    parser.subagent("scout").calls(4, gitBranch="main")
    parser.model = "claude-opus-4-5-20251101"
    parser.call(after=DAY, gitBranch="Fix/Lexer").calls(19, gitBranch="Fix/Lexer")
    flaky = claude("flaky", at=START - 2 * DAY, cwd="/src/web", gitBranch="main").title("flaky test").calls(8)
    return {"parser": parser, "flaky": flaky, "codex": codex(at=START + 2 * DAY).calls(3)}
