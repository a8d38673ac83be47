"""The known losses against a release that reach the margin, with their causes. They lapse with the next."""

import re

_LOSSES = {
    "0.3.0": {
        r"`forget": 1.2,  # it adds up what the sessions spent today, which the day's budget still counts
        r"`report --all`, peak memory": 1.1,  # a worker finds the savings while the findings are profiled
        r"`replay SESSION": 1.1,  # it checksums each tool's result, to tell a loop from progress
        r"the first frame, 12 full panels": 1.1,  # it draws charts for every session, where 0.3.0 did for one
        # These price past sessions again under today's settings.
        r"large: `guard --all`, nothing cached|`report --all` on a terminal": 1.1,
    }
}


def accepted_loss(what: str, release: str) -> float:
    """Return how many times the release's figure a row is known to take."""
    return next((loss for rows, loss in _LOSSES.get(release, {}).items() if re.search(rows, what)), 1)
