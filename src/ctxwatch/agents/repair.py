"""Repairs transcript lines that are not valid JSON because of bad encoding or a crash."""

import re

# Matching pairs and escaped backslashes first keeps them from being taken for lone halves.
_SURROGATE = rb"(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}"


def repaired(line: bytes) -> bytes:
    """Return the line without a byte order mark, invalid UTF-8 or lone surrogates."""
    valid = line.decode("utf-8-sig", errors="replace").encode()
    return re.sub(_SURROGATE, lambda match: match[1] or rb"\ufffd", valid, flags=re.IGNORECASE)


def split_at_crash(line: bytes) -> tuple[bytes, bytes]:
    """Split a line into what a crash cut off and what follows.

    A crash leaves a run of NULs, and the next write lands after it.
    """
    lost, _, rest = line.rstrip(b"\0\r\n").rpartition(b"\0")
    return lost.strip(b"\0"), rest
