"""Makes text from a transcript or a file name safe to show in a terminal, and measures and shortens it."""

import re
import unicodedata

_ESCAPE_SEQUENCE = r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)"
_JOINERS = "\u200c\u200d"  # invisible, but part of the spelling of Persian words and of some emoji
_VARIATION_SELECTORS = "\ufe0e\ufe0f"  # terminals disagree on how wide these make a character


def clean(text: str) -> str:
    """Reduce text to one line of printable characters, with no escape codes."""
    if text.isascii() and text.isprintable():
        return text.strip()
    return printable(" ".join(valid_unicode(without_escapes(text)).split()))


def printable(text: str) -> str:
    """Drop the characters that a terminal would obey or could not place."""
    if text.isprintable() and not any(selector in text for selector in _VARIATION_SELECTORS):
        return text
    spaced = (" " if char.isspace() else char for char in text)
    kept = (char for char in spaced if char.isprintable() or char in _JOINERS)
    return "".join(char for char in kept if char not in _VARIATION_SELECTORS)


def without_escapes(text: str) -> str:
    return re.sub(_ESCAPE_SEQUENCE, "", text)


def valid_unicode(text: str) -> str:
    """Replace the surrogates in a file name that is not UTF-8, since no encoder accepts them."""
    return text.encode(errors="replace").decode()


def windows_word(word: str, always: bool = False) -> str:
    """Quote a word for PowerShell. cmd and Git Bash read it alike, unless it needs a character's code."""
    if not always and re.fullmatch(r"[\w:/.=+-]+", word):
        return word
    # Before a closing quote, a backslash would escape it.
    chars = word.removesuffix("\\") + "/" if word.endswith("\\") else word
    spelt = (char if char.isprintable() and char not in '"“”„$`%!' else _by_code(char) for char in chars)
    return f'"{"".join(spelt)}"'


def _by_code(char: str) -> str:
    return f"$([char]{ord(char)})" if char <= "\uffff" else f"$([char]::ConvertFromUtf32({ord(char)}))"


def cell_width(text: str) -> int:
    """Count the terminal columns that text takes, for outputs that cannot afford to import Rich."""
    if text.isascii():
        return len(text)
    return sum(
        0
        if unicodedata.combining(char) or char in _JOINERS
        else 2
        if unicodedata.east_asian_width(char) in "WF"
        else 1
        for char in text
    )


def shorten(text: str, width: int) -> str:
    if cell_width(text) <= width:
        return text
    text = text[:width]
    while text and cell_width(text) >= width:
        text = text[:-1]
    return text.rstrip() + "…" if width > 0 else ""


def shorten_path(text: str, width: int) -> str:
    """Shorten a path from the front, since its end identifies it, and anything else from the end."""
    return shorten(text[::-1], width)[::-1] if "/" in text or ":\\" in text else shorten(text, width)


def without_code(markdown: str) -> str:
    """Remove fenced blocks of code. A block that is never closed runs to the end."""
    return re.sub(r"(?ms)^[ \t]*```[^`\n]*$.*?(?:^[ \t]*```|\Z)", "", markdown)
