"""Decides the label, or source, that says which machine or person an imported session came from."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from ctxwatch.ledger.ledger import IMPORTED, LOCAL, LedgerInfo
from ctxwatch.ledger.readings import PlanReading
from ctxwatch.safe_text import clean

_LONGEST_LABEL = 40


def source_of(info: LedgerInfo) -> str:
    return info.source or LOCAL


def parse_label(typed: object) -> str:
    label = clean(str(typed)).strip()
    if not 0 < len(label) <= _LONGEST_LABEL:
        raise ValueError(f"expected a name of 1 to {_LONGEST_LABEL} characters, such as laptop")
    return label.lower() if label.lower() in (LOCAL, IMPORTED) else label


def labelled(
    info: LedgerInfo, label: str | None, known: LedgerInfo | None, folders: Sequence[str]
) -> LedgerInfo:
    """Return an imported ledger's info with the label that it is to be stored under.

    `known` is the info that this machine already has for the ledger, and `folders` are where this machine
    reads transcripts.
    """
    if known and _was_read_here(known, folders):
        return replace(info, source="", path=known.path)  # the path is the evidence, next time too
    if not info.is_imported:  # the sender's own
        source = label or (known.source if known else IMPORTED)
    elif known and known.source not in ("", IMPORTED):
        source = known.source  # the name given here comes before a third machine's
    else:
        source = clean(info.source)[:_LONGEST_LABEL].strip() or IMPORTED
    return replace(info, source=source)


def labelled_reading(reading: PlanReading, label: str | None) -> PlanReading:
    """Return an imported plan reading as it is to be stored."""
    source = clean(reading.source)[:_LONGEST_LABEL].strip() or label or IMPORTED
    return replace(
        reading,
        limit_id=clean(reading.limit_id),
        login=clean(reading.login),
        source="" if source == LOCAL else source,
    )


def _was_read_here(info: LedgerInfo, folders: Sequence[str]) -> bool:
    """Tell whether a ledger was read on this machine. The path counts, since 0.2.0 labelled no import."""
    path = info.path + os.sep
    return not info.source and any(path.startswith(os.path.join(folder, "")) for folder in folders)
