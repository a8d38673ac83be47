"""How a shell command is split into programs, and which of them it is named after."""

import pytest

from ctxwatch.agents.shell import command_name, here_document, programs_in

BODY = 'import os  # it\'s here\nrm -r "$x"; make | less\n'
COMMIT = f"git commit -m \"$(cat <<'EOF'\n{BODY}EOF\n)\""


@pytest.mark.parametrize(
    ("command", "name", "is_alone"),
    [
        ('git commit -m "fix #12" && npm test', "git commit", False),
        ("git commit -m 'fix #12' && npm test", "git commit", False),
        ('git commit -m "say \\"fix #12\\"" && npm test', "git commit", False),
        ('echo "step #1" && npm test', "npm test", True),
        ('echo "one\n# two" && npm test', "npm test", True),
        ("echo \\#1 $# ${#list} a#b && npm test", "npm test", True),
        ("npm test # && make", "npm test", True),
        ("npm test;# && make", "npm test", True),
        ("# it's slow\nnpm test # isn't it?", "npm test", True),
    ],
)
def test_only_an_unquoted_hash_at_the_start_of_a_word_begins_a_comment(command, name, is_alone):
    assert command_name(command) == (name, is_alone)


@pytest.mark.parametrize(
    "opening",
    [
        "cat > t.py <<EOF",
        "cat >> t.py << 'EOF'",
        'cat <<"EOF" >t.py',
        "cat>t.py<<EOF",
        "/bin/cat - > t.py <<-EOF",
        "cat > t.py <<\\EOF",
        'mkdir -p "$(pwd)/a" && cat > "a/t.py" <<EOF',
        "tee t.py <<EOF",
        "cat <<EOF | sudo tee -a t.py > /dev/null",
    ],
)
@pytest.mark.parametrize("repeats", [0, 1, 1_000])
def test_writing_a_here_document_is_not_the_work(opening, repeats):
    written = f"{opening}\n{BODY * repeats}EOF\n"
    assert command_name(f"{written}pytest -q | tail") == ("pytest", True)
    assert command_name(f"{written}{written}pytest && mypy") == ("pytest", False)


@pytest.mark.parametrize(
    ("command", "name", "is_alone"),
    [
        (f"cat > t.py <<EOF\n{BODY}EOF", "cat", False),
        (f"cat > t.py <<EOF\n{BODY}", "cat", False),
        (f"cat > t.py <<EOF && pytest\n{BODY}EOF", "pytest", True),
        (f"cat > t.py <<'END-1'\n{BODY}END-1\npytest", "pytest", True),
        ("cat > t.py <<EOF\r\nmake\r\nEOF\r\npytest", "pytest", True),
        ("cat > t.py <<< 'import os'; pytest", "pytest", True),
        (f"cat <<EOF | python3\n{BODY}EOF", "python3", True),
        (f"make && cat <<EOF | python3\n{BODY}EOF", "make", False),
        (f"python3 - <<EOF\n{BODY}EOF\npytest", "python3", False),
        (f"cat - t.py <<EOF\n{BODY}EOF\npytest", "cat", False),
        ("cat < t.py; pytest", "cat", False),
        ("pytest | tee log | tail", "pytest", True),
        (COMMIT, "git commit", True),
        (f"{COMMIT} && git push", "git commit", False),
        (f"{COMMIT} && cat > t.py <<EOF\n{BODY}EOF", "git commit", True),
    ],
)
def test_the_programs_around_a_here_document_count(command, name, is_alone):
    assert command_name(command) == (name, is_alone)


@pytest.mark.parametrize("line", ['echo "a << b"', "echo '<<EOF'", "echo $((1 << n))", "# cat <<EOF"])
def test_angle_brackets_in_quotes_arithmetic_or_a_comment_begin_no_here_document(line):
    assert command_name(f"{line}\npytest") == ("pytest", True)
    assert here_document(f"{line}\n{COMMIT}") == BODY


def test_the_command_builtin_is_passed_over():
    assert command_name("command git status") == ("git status", True)


def test_a_redirection_needs_no_space_before_it():
    programs = programs_in("pytest a>log 2>&1 && grep b\\> <log")
    assert [program.words for program in programs] == [["pytest", "a"], ["grep", "b\\>"]]


def test_the_text_of_a_long_quotation_is_never_taken_for_a_program():
    assert command_name(f'echo "{"x" * 500}; private {"y" * 500}"') == ("echo", False)
