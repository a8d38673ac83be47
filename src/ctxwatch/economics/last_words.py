"""Picks the words to show from an agent's last reply: the question that it asks, or its closing statement."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from ctxwatch.ledger.ending import Ending
from ctxwatch.ledger.options import options_in
from ctxwatch.safe_text import without_code

# The patterns are compiled on first use, since that takes milliseconds and most replies need only some.
_LIST_PREFIX = r"^\s*(?:[-*+•]|\d{1,2}[.)]|\(?[A-Za-z][.)])\s+"
_NOT_PROSE = r"\s*(?:[|>]|[-=*_─━`★ ]*$)"
_TAG = r"(?s)<oai-mem-citation>.*|</?summary>"
_SOFT_BREAK = r"(?<=[\w,`)])[ \t]*\n[ \t]*(?=[a-z]{2}|a )"
_LINK = r"\[([^\[\]]*)\]\([^()\s]*\)"
_QUOTED = r"""`[^`]*`|https?://\S*[^\s?]|"[^"]*"|“[^“”]*”"""
_SENTENCE_END = r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.)\s+(?=[^a-z\s])|(?<=[。！？])(?![）」])"
_BOLD = r"(?<![\w/])\*\*(?=\S)(.+?)\*\*"  # but not a glob or a power
_QUESTION_MARK = r"[?？؟](?:[\s)）」*_]|$)|か。"
_REQUEST = (
    r"(?i)(?:^|[,;:—–] ?|\b(?:and|then|so|just|or) )"
    r"(?:(?:tell me|let me know) (?:which|what|whether|how(?! it goes)|where|when|once|your)\b"
    r"|please (?!note|let me know if|feel|be |keep|see )"
    r"|pick one|your call(?! \w)|i need (?:you to|your)|(?:ping|send) me)"
    r"|^(?:confirm|approve|reply|say|choose) |\bi'll wait (?:for|until) (?:you|§)"
    r"|\b(?:waiting (?:for|on)|awaiting|on|pending|with) your (?:go|ok|approval|confirmation)\b"
    r"|\b(?:when|once|until|after) you (?:approve|confirm|choose|decide|say|give the go)"
)
_SIGN_OFF = (
    r"(?i)(?:please |just )?(?:let me know|tell me) if|feel free|happy to|hope (?:this|that)"
    r"|if you(?: want|'d like| would like| like| need| prefer)\b(?!.*\?)"
    r"|(?:is there |(?:do you )?need )?anything else"
    r"|(?:how|what) (?:else )?can i (?:help|assist|do for)|what's next\?"
)
_FILLER = (
    r"(?i)(?:perfect|great|excellent|good|okay|sure|enjoy|that's (?:it|all)|you're (?:\w+ )?right"
    r"|see (?:\w+ ){0,3}(?:above|below))\W*"
)
_NAME = r"(?<!\S)[!-~]*(?:[_/\d§]|\.\w)[!-~§]*"  # of a file, a function or a commit
_FULL_STOP = r"""[.!。！।؟۔][)"'”*_`]*\W{0,3}$"""
_LEAST_LETTERS = 4
_LINES_AFTER_A_QUESTION = 2  # of prose: room for a recommendation, but not for an answer at length


@lru_cache(maxsize=256)
def last_words(ending: Ending) -> tuple[bool, str]:
    """Tell whether a reply ends by asking something, and return the question or its last words."""
    if "</proposed_plan>" in ending.words:  # Codex's plan mode, which then asks whether to go ahead
        return True, "Go ahead with this plan?"
    if question := _question_in(list(_lines_of(ending.words))):
        return True, question
    lines = list(_lines_of(ending.reply))
    return False, _statement_in(lines) or _list_in([line for line, _ in lines if line != "…"])


def sentences(line: str) -> list[str]:
    """Split a line into its sentences, but never inside code or a quotation."""
    starts = [0, *(end.end() for end in re.finditer(_SENTENCE_END, _masked(line))), len(line)]
    return [line[start:end].strip() for start, end in pairwise(starts) if start < end]


def _masked(line: str) -> str:
    return re.sub(_QUOTED, lambda quoted: "§" * len(quoted[0]), line)


def _statement_in(lines: list[tuple[str, bool]]) -> str:
    """Return the whole sentences of the last line of prose that has any."""
    is_last = True
    for line, is_prose in reversed(lines):
        said = [
            each for each in sentences(line) if not (re.match(_SIGN_OFF, each) or re.fullmatch(_FILLER, each))
        ]
        if is_prose and (whole := [each for each in said if _is_sentence(each, is_last)]):
            return " ".join(whole)
        is_last = is_last and not said
    return ""


def _is_sentence(text: str, ends_the_reply: bool) -> bool:
    """Tell a sentence from a heading, a file's name or a label such as "Commit: `a1b2c3`"."""
    prose = re.sub(_NAME, "", _masked(text)).strip(" .")
    if sum(map(str.isalpha, prose)) < _LEAST_LETTERS or prose.endswith((":", "：")):
        return False
    has_several_words = " " in prose or not prose.isascii()  # some scripts leave no spaces
    return bool(re.search(_FULL_STOP, text)) or (ends_the_reply and has_several_words)


def _list_in(lines: list[str]) -> str:
    """Sum up a reply that has no sentence of prose: its last list, after the words that introduce it."""
    introductions = [index for index, line in enumerate(lines) if line.endswith((":", "："))]
    if not introductions:
        return "; ".join(lines)
    lead, *items = lines[introductions[-1] :]
    return f"{lead} {'; '.join(items) or '…'}"


def _lines_of(reply: str) -> Iterator[tuple[str, bool]]:
    """Yield the lines outside code and tables, without markup, and whether each is prose or in a list."""
    lines = re.sub(_SOFT_BREAK, " ", without_code(re.sub(_TAG, "", reply))).splitlines()
    options = {option.line for option in options_in(lines)}
    for index, line in enumerate(lines):
        if not re.match(_NOT_PROSE, line):
            plain = re.sub(_BOLD, r"\1", re.sub(_LINK, r"\1", re.sub(_LIST_PREFIX, "", line))).replace(
                "’", "'"
            )
            is_listed = index in options or re.match(_LIST_PREFIX, line) or line.startswith(("#", "  "))
            yield plain.strip("# \t"), not is_listed


def _question_in(lines: list[tuple[str, bool]]) -> str:
    """Return the last question, unless more than a few lines of prose follow it."""
    prose_after = 0
    for index, (line, is_prose) in reversed(list(enumerate(lines))):
        is_answered = prose_after and line.startswith("Why ")
        if not is_answered and (asked := _asked_in(line)):
            return _with_lead(asked, lines[:index]) if not is_prose else asked
        prose_after += is_prose
        if prose_after > _LINES_AFTER_A_QUESTION:
            break
    return ""


def _asked_in(line: str) -> str:
    """Return a line from its first question on. A question mark in code or in a quotation asks nothing."""
    masked = _masked(line)
    for sentence in filter(None, re.split(_SENTENCE_END, masked)):
        if (re.search(_QUESTION_MARK, sentence) or re.search(_REQUEST, sentence)) and not re.match(
            _SIGN_OFF, sentence
        ):
            return line[masked.index(sentence) :]
    return ""


def _with_lead(question: str, before: list[tuple[str, bool]]) -> str:
    """Join a question that ends a list to the words that the list completes, such as "Shall I:"."""
    items = [question]
    for line, is_prose in reversed(before):
        if is_prose:
            if not line.endswith((":", "?")):
                return question
            return " ".join([*sentences(line)[-1:], " / ".join(items)])
        items.insert(0, line)
    return question
