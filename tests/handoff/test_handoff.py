import pytest

from tests.builders import START


@pytest.fixture
def here(home, monkeypatch):
    folder = home / "app"
    (folder / ".git").mkdir(parents=True)
    monkeypatch.chdir(folder)
    return folder


def test_it_takes_the_latest_session_with_work_in_this_folder(claude, run, here, monkeypatch):
    for hours, (name, cwd) in enumerate([("older", here), ("wanted", here), ("elsewhere", "/src/web")]):
        claude(name, at=START + 3_600 * hours, cwd=str(cwd)).prompt(f"The {name} task").call()
    claude("cleared", at=START + 86_400, cwd=str(here)).prompt("<command-name>/clear</command-name>")
    assert "> The wanted task" in run("handoff").out
    (here / "src").mkdir()
    monkeypatch.chdir(here / "src")
    assert "> The wanted task" in run("handoff").out


def test_an_id_or_a_file_names_any_agents_session(claude, codex, run):
    first = claude().prompt("Mend it").call()
    first.subagent("a").prompt("Look around").call()
    second = codex().event("user_message", message="Tidy it").call()
    for session, words in ((first, "> Mend it"), (second, "> Tidy it")):
        note = run("handoff", session.id[:6]).out
        assert (words in note, "$" in note, note) == (True, False, run("handoff", session.path).out)


def test_each_reason_for_having_no_note_is_given(claude, run, here):
    silent, gone = claude("silent").call(), claude("gone").prompt("Mend it").call()
    run("report", "--all")
    gone.path.unlink()
    for words, reason in (
        ([], "no session has run in ~/app"),
        ([silent.path], "nothing to hand over"),
        ([gone.id], "transcript is gone"),
        ([silent.id, gone.id], "one session"),
    ):
        status, out, err = run("handoff", *words)
        assert (status, out, reason in err) == (2, "", True)
