"""Words the summary that is printed after an import."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ctxwatch.figures import counted
from ctxwatch.ledger.ledger import IMPORTED

_MOST_SOURCES = 100
_NEW, _GROWN, _KNOWN, _FORGOTTEN = "new", "with new calls", "already known", "forgotten here and left out"


class ImportOutcome(NamedTuple):
    """Whether an imported ledger was new, added calls, changed its label, or was left out as forgotten."""

    was: str | None  # its source before, or None if the history did not have it
    now: str | None  # its source after, or None if it had been forgotten here
    grew: bool  # it gained calls


def import_summary(outcomes: Counter[ImportOutcome], label: str | None) -> Iterator[str]:
    """Say how many sessions were new, and which sources they are under or have left."""
    kinds = dict.fromkeys((_NEW, _GROWN, _KNOWN, _FORGOTTEN), 0)
    under, left = Counter[str](), Counter[str]()
    for (was, now, grew), count in outcomes.most_common():
        if not now:
            kinds[_FORGOTTEN] += count
            continue
        kinds[_NEW if not was else _GROWN if grew else _KNOWN] += count
        _add(under, now, count)
        if was and was != now:
            _add(left, was, count)
    said = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count or kind == _NEW)
    yield f"Read {counted(sum(kinds.values()), 'session')}: {said}."
    if under:
        yield f"By source: {_listed(under)}."
    if left:
        yield f"Moved from: {_listed(left)}."
    if label and under.keys() - {label}:
        yield "--label does not apply to this machine's sessions, or to those that the sender had imported."
    elif not label and IMPORTED in under:
        yield "To say whose they are, import the file again with --label NAME."


def _add(sources: Counter[str], source: str, count: int) -> None:
    sources[source if source in sources or len(sources) < _MOST_SOURCES else "others"] += count


def _listed(sources: Counter[str]) -> str:
    return ", ".join(f"{source} ({count:,})" for source, count in sources.most_common())
