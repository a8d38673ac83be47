"""Shortens prompts, replies and summaries to a number of bytes, for the hand-off note."""

import re
from collections.abc import Sequence

from ctxwatch.ledger.handoff import GAP
from ctxwatch.ledger.options import options_in, picked_by
from ctxwatch.safe_text import clean, without_code

_LONGEST = 60_000  # cleaning is slow on megabytes
_SHORTEST_PART = 70
_SCRATCH = re.compile(r"(?s)\A\s*<(scratchpad|analysis)>.*?</\1>")
_PART = re.compile(
    r"(?m)^(?:#{1,3} +(?:\d+\. )?([^\n]{1,60})$|\d+\. \**([A-Z][\w /&-]{2,40})\**:\**"
    r"|\*\*([^*\n]{2,40})\*\*:?$| *<([a-z_]{4,30})>"
    r"| *- ([^\n:]{0,40}(?i:rules|constraints|preferences)[^\n:]{0,40}):\**)"  # often deep in another part
)
_CLOSING_TAG = re.compile(r"</[a-z_]+>|<!--.{0,500}?-->|<(read|modified)-files>[^<]*</\1-files>", re.DOTALL)
# Parts of a summary that the note takes from the transcript itself, or can do without.
_DROPPED_PART = re.compile(
    r"(?i)key technical concepts|files and code sections|all user messages|relevant files.*"
    r"|file_system_state|artifact_trail"
)
_IMPORTANT_PART = re.compile(
    r"(?i)intent|goal|objective|pending|current|next|rule|constraint|preference|decision|task_state"
)


def byte_size(text: str) -> int:
    """Measure in bytes, which track tokens better than characters do across languages."""
    return len(text.encode(errors="replace"))


def cut(text: str, room: int, head: float = 0.6) -> str:
    """Cut text to `room` bytes by dropping its middle. `head` is the share of the room given to its start.

    A request opens with its subject, and a reply or an error ends with its upshot.
    """
    data = text.encode(errors="replace")
    if len(data) <= room:
        return text
    room = max(0, room - byte_size(GAP))
    first = int(room * head)
    start = data[:first].decode(errors="ignore")
    end = data[len(data) - room + first :].decode(errors="ignore")
    start, end = re.sub(r"(?<=\s)\S{1,20}\Z", "", start), re.sub(r"\A\S{1,20}(?=\s)", "", end)
    return (start.rstrip("\n> ") + GAP + end.lstrip("\n> ")).strip(" ")


def one_line(text: str, room: int, head: float = 0.6) -> str:
    return cut(clean(cut(text, 8 * room, head)), room, head)


def lines_of(text: str, head: float = 0.6) -> list[str]:
    """List the lines that have words, as printable text with its indentation."""
    return [
        " " * (len(line) - len(line.lstrip(" "))) + words
        for line in cut(text, _LONGEST, head).expandtabs(4).splitlines()
        if (words := clean(line))
    ]


def shortened_to_options(message: str, room: int, answer: str = "") -> str:
    """Shorten a message to its options and the words around them. The option picked gets the most room."""
    lines = lines_of(message)
    if byte_size(whole := "\n> ".join(lines)) <= room or not (options := options_in(lines)):
        return whole.replace("\n> ", "\n")
    starts, picks = [option.line for option in options], picked_by(answer)
    after = range(starts[-1] + 1, len(lines))
    closing = max((line for line in after if "?" in lines[line]), default=max(after.start, len(lines) - 1))
    parts = [" ".join(lines[start:end]) for start, end in zip(starts, [*starts[1:], closing], strict=True)]
    weights = [4 if option.number in picks else 1 for option in options]
    lead, end = lines[: starts[0]][-1:], one_line(" ".join(lines[closing:]), room // 4, 0.4)
    return "\n".join(
        [*_fit_by_weight([*lead, *parts], [1] * len(lead) + weights, room - byte_size(end) - 3), end]
    )


def shortened_summary(summary: str, room: int) -> str:
    """Shorten a compaction's summary to the start of each of its parts, without code or lists of files."""
    text = _CLOSING_TAG.sub("", without_code(_SCRATCH.sub("", cut(summary, _LONGEST))))
    headings = list(_PART.finditer(text))
    if len(headings) < 2:
        return text
    ends = [heading.start() for heading in headings[1:]] + [len(text)]
    parts = [("", text[: headings[0].start()])] + [
        (next(filter(None, heading.groups())).strip("*: "), text[heading.end() : end])
        for heading, end in zip(headings, ends, strict=True)
    ]
    kept = [(name, body) for name, body in parts if body.strip() and not _DROPPED_PART.fullmatch(name)]
    lines = [f"{name}: {body}" if name else body for name, body in kept]
    weights = [2 if _IMPORTANT_PART.search(name) else 1 for name, _ in kept]
    return "\n".join(_fit_by_weight([line.replace("**", "") for line in lines], weights, room))


def _fit_by_weight(parts: Sequence[str], weights: Sequence[int], room: int) -> list[str]:
    """Make each part one line, sharing the room by weight. What a short part leaves goes to the others."""
    lines, weight = [clean(part) for part in parts], sum(weights)
    for index in sorted(range(len(lines)), key=lambda index: byte_size(lines[index]) / weights[index]):
        lines[index] = cut(lines[index], max(_SHORTEST_PART, room * weights[index] // weight - 3), head=1)
        room, weight = room - byte_size(lines[index]) - 3, weight - weights[index]
    return lines
