import pytest
from pytest import approx

from tests.builders import READ, WRITE


def attach(writer, kind, **fields):
    return writer.line("attachment", attachment={"type": kind} | fields)


@pytest.fixture
def writer(claude):
    writer = claude().prompt("p" * 1_000)
    files = [
        {"path": "/src/api/CLAUDE.md", "content": "c" * 8_000},
        {"path": "/m/MEMORY.md", "content": "m" * 2_000},
    ]
    attach(writer, "instructions", files=files)
    attach(writer, "skill_listing", content="- review: " + "s" * 1_989 + "\n- deploy: " + "s" * 1_990)
    attach(writer, "mcp_instructions_delta", addedNames=["my db"], addedBlocks=["d" * 1_000])
    return writer.line(
        "attachment", attachment={"type": "prompt_snapshot"}, rendered=[{"content": "x" * 9_999}]
    )


def sizes(session):
    return {(part.part, part.label): part.tokens for part in session.startup}


def test_the_parts_are_scaled_to_the_first_context(writer):
    tool = {"name": "Bash", "description": "t" * (14_000 - 32)}
    writer.line("api-request-shape", shape={"system": [{"text": "y" * 10_000}], "tools": [tool]}).call(20_000)
    attach(writer, "skill_listing", content="later" * 999).call()
    assert sizes(writer.seen()) == {
        ("tools", "built-in tools"): 7_000,
        ("system", "system prompt"): 5_000,
        ("instructions", "/src/api/CLAUDE.md"): 4_000,
        ("skills", "skill list"): 2_000,
        ("instructions", "/m/MEMORY.md"): 1_000,
        ("other", "first prompt"): 500,
        ("mcp", "my db instructions"): 500,
    }


def test_what_a_version_does_not_record_is_unknown(writer):
    found = sizes(writer.call(20_000).seen())
    assert (found["instructions", "/src/api/CLAUDE.md"], found["unknown", "not recorded"]) == (2_000, 16_000)


def test_a_part_costs_what_each_call_paid_to_carry_it(writer):
    (part,) = (
        part for part in writer.call(20_000).calls(9).call(read=0).seen().startup if part.tokens == 2_000
    )
    assert part.usd == approx(2_000 * (2 * WRITE + 9 * READ))


def test_skills_and_servers_that_were_never_called(writer):
    def unused():
        return sorted(name for part in writer.seen().startup for name in part.never_called)

    assert (writer.call() and unused()) == ["deploy", "my_db", "review"]
    writer.use("Skill", skill="review").subagent("a").use("mcp__my_db__query")
    assert unused() == ["deploy"]
    writer.prompt("<command-message>deploy</command-message>\n<command-name>/deploy</command-name>")
    assert unused() == []
