"""The note that a person pastes into their next session. It holds no costs and no advice."""

from collections.abc import Sequence

from ctxwatch.ledger.handoff import Handoff
from ctxwatch.text import clean

# Room is in bytes, which track tokens better than characters do across languages. It adds up to 7,500.
_NAME, _PATH, _TASK, _COMMAND = 120, 160, 160, 300
_FIRST_PROMPT, _RECENT_PROMPTS, _LAST_MESSAGE, _OUTPUT = 1_000, 1_600, 1_300, 400
_TASKS, _EDITS, _READS = 800, 800, 400
_MOST_READ = 8
_GAP = " […] "
_OPENING = "(continued from an earlier session, with these notes from its transcript)"


def handoff_note(work: Handoff) -> str:
    """Write the note, in about 2,000 tokens at most. It is empty if there is nothing to hand over."""
    prompts = work.recent_prompts
    most_read = [path for path, _ in work.reads.most_common() if path not in work.edits][:_MOST_READ]
    outcome = " (it passed when run again)" if work.passed_since else ""
    sections = {
        "My first request": _quote(work.first_prompt, _FIRST_PROMPT),
        "My latest requests, oldest first": "\n\n".join(
            _quote(prompt, _RECENT_PROMPTS // len(prompts)) for prompt in prompts
        ),
        "Open tasks": _listing([_line(task, _TASK) for task in work.tasks], _TASKS),
        "Files edited, latest first": _listing(_paths(list(reversed(work.edits)), work.cwd), _EDITS),
        "Other files read most": _listing(_paths(most_read, work.cwd), _READS),
        f"Last failing command{outcome}": _failure(work),
        "The agent's last message": _quote(work.last_message, _LAST_MESSAGE),
    }
    body = [f"## {heading}\n{text}" for heading, text in sections.items() if text]
    branch = "" if work.branch == "HEAD" else work.branch  # what a client records when there is none
    # The note becomes the next session's first prompt, and so its title, which should start with the old one.
    earlier_title, is_a_note, _ = work.first_prompt.partition(_OPENING)
    title = _line(work.title or (earlier_title if is_a_note else ""), _NAME)
    facts = {"Folder": work.cwd, "Branch": branch}
    known = [f"{name}: {_line(value, _NAME)}" for name, value in facts.items() if value]
    return "\n\n".join(filter(None, [f"{title} {_OPENING}".strip(), "\n".join(known), *body])) if body else ""


def _failure(work: Handoff) -> str:
    if not work.failed_command:
        return ""
    output = "" if work.passed_since else _quote(work.failed_output, _OUTPUT, head=0.25)
    return f"    {_line(work.failed_command, _COMMAND)}\n{output}".rstrip()


def _paths(paths: Sequence[str], cwd: str) -> list[str]:
    return [_line(path.removeprefix(cwd.rstrip("/") + "/") if cwd else path, _PATH) for path in paths]


def _listing(items: Sequence[str], room: int) -> str:
    lines = []
    for number, item in enumerate(filter(None, items)):
        room -= len(item.encode()) + 3
        if room < 0:
            lines.append(f"- and {len(items) - number} more")
            break
        lines.append(f"- {item}")
    return "\n".join(lines)


def _line(text: str, room: int) -> str:
    return _cut(clean(_cut(text, 8 * room)), room)


def _quote(text: str, room: int, head: float = 0.6) -> str:
    """Format text as a block quote, so that its own headings cannot pass for the note's."""
    lines = [
        "> " + " " * (len(line) - len(line.lstrip(" "))) + words
        for line in _cut(text, 8 * room, head).expandtabs(4).splitlines()  # cleaning is slow on megabytes
        if (words := clean(line))
    ]
    return _cut("\n".join(lines), room, head)


def _cut(text: str, room: int, head: float = 0.6) -> str:
    """Cut text to `room` bytes by dropping its middle.

    A request opens with its subject, and a reply or an error ends with its upshot.
    """
    data = text.encode(errors="replace")
    if len(data) <= room:
        return text
    first = int(room * head)
    start, end = data[:first], data[first + len(_GAP.encode()) - room :]
    return start.decode(errors="ignore").rstrip("\n> ") + _GAP + end.decode(errors="ignore").lstrip("\n> ")
