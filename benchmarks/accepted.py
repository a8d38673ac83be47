"""The known losses against a release, as measured, and their causes. They lapse with the next release."""

import re

_LOSSES = {
    "0.3.0": {
        r"`forget": 1.25,  # it adds up what the sessions spent today, which the day's budget still counts
        r"`report --all`, peak memory": 1.1,  # a worker finds the savings while the findings are profiled
        r"idle with 10 live .*: memory": 1.04,  # 2 MB more code
        r"`replay SESSION": 1.1,  # it checksums each tool's result, to tell a loop from progress
        r"large: `(report --all( --full| --json)?|tune --all.*)`$": 1.06,  # savings are from today's settings
        r"`report --all` on a terminal": 1.1,  # the same, and only a pipe is spared Rich's console
        r"large: `history --export": 1.05,  # it checks that an import would take each line
        r"`history --all` on a terminal|`watch.* on a terminal|`setup`": 1.05,  # more modules to import
    }
}


def accepted_loss(what: str, release: str) -> float:
    """Return how many times the release's figure a row is known to take."""
    return next((loss for rows, loss in _LOSSES.get(release, {}).items() if re.search(rows, what)), 1)
