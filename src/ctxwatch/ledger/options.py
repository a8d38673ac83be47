"""Finds the options that an agent's message offers, and which of them the user's reply picks."""

import re
from typing import NamedTuple

_NAMED = r"(?i)[\W_]{0,12}(?:option|approach|alternative|plan|path) (\d{1,2}|[a-h])\b"
_NUMBERED = r"(?i)(?:[#*|-][#* ]*| )?\(?(\d{1,2}|[a-h])(?:[.):]\**\s|\**\s\|)"
_BULLET = r"[-*•]() "
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_PICK = (
    rf"(?<![\w./:-])(\d{{1,2}}|[B-H]|A(?! [a-z]{{4}})|(?i:{'|'.join(_ORDINALS)}))(?![\w/-]|\.\w)"
    r"|(?i:(?:^|\b(?:option|with|do) )([a-h])(?:$|[.,)]))"
)
_OFFER = r"(?i)[?\uff1f](?!\w)|\b(let me know|tell me|say the word|if you (want|like|prefer|'d))"
_CLOSING_CHARACTERS = 400


class Option(NamedTuple):
    """One entry in a message's list of options."""

    line: int
    number: int  # a letter counts as its place in the alphabet


def options_in(lines: list[str]) -> list[Option]:
    """Find a message's last list. Named options come before numbered ones, and those before bullets."""
    for pattern in (_NAMED, _NUMBERED, _BULLET):
        lists: list[list[Option]] = [[]]
        for place, line in enumerate(lines):
            if found := re.match(pattern, line):
                number = _number(found[1]) if found[1] else len(lists[-1]) + 1
                if number == 1:
                    lists.append([])
                if number == len(lists[-1]) + 1:
                    lists[-1].append(Option(place, number))
            elif pattern == _BULLET and line[:1].strip():
                lists.append([])
        if whole := [options for options in lists if len(options) > 1]:
            return whole[-1]
    return []


def picked_by(reply: str) -> set[int]:
    """Return the options that a reply may name, as in "let's do 2", "B" or "the second one"."""
    return {_number(word or letter) for word, letter in re.findall(_PICK, reply)}


def invites_a_reply(message: str) -> bool:
    """Tell whether a message closes with a question or an offer, or has a question ahead of its options."""
    lines = message.splitlines()
    lead = [line for line in lines[: options[0].line] if line][-1:] if (options := options_in(lines)) else []
    return any(re.search(_OFFER, text) for text in [message[-_CLOSING_CHARACTERS:], *lead])


def _number(label: str) -> int:
    label = label.casefold()
    if label in _ORDINALS:
        return _ORDINALS.index(label) + 1
    return int(label) if label.isdecimal() else ord(label[0]) - ord("a") + 1
