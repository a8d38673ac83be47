"""Copies the figures in a run's saved output into the manual: `python -m benchmarks.refresh FILE`.

The page chooses its rows. To add one, give it the name that the run prints.
"""

import re
import sys
from pathlib import Path

from benchmarks import ROOT

_PAGE = ROOT / "docs" / "reference" / "performance.md"
_ROW = re.compile(r"^\| (?!What \|)(.+?) \| (.+?) \|", re.MULTILINE)


def refreshed(page: str, output: str) -> tuple[str, list[str]]:
    """Return the page with the run's figures, and the names of its rows that the run lacks."""
    measured = dict(_ROW.findall(output))
    lacking = [what for what, _ in _ROW.findall(page) if what not in measured]
    return _ROW.sub(lambda row: f"| {row[1]} | {measured.get(row[1], row[2])} |", page), lacking


if __name__ == "__main__":
    text, lacking = refreshed(
        _PAGE.read_text(encoding="utf-8"), Path(sys.argv[1]).read_text(encoding="utf-8")
    )
    _PAGE.write_text(text, encoding="utf-8")
    sys.exit(f"Not in that run, so left as they were: {'; '.join(lacking)}" if lacking else 0)
