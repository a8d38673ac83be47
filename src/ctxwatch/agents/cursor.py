"""The base class for reading a transcript or database bit by bit, and resuming where the last read ended."""

import math
import os
from typing import Self

from msgspec import Struct

from ctxwatch.ledger.call import LAST_PLAUSIBLE_TIME
from ctxwatch.ledger.call_log import Order
from ctxwatch.ledger.ledger import Ledger, LedgerInfo

_CLOCK_SKEW_SECONDS = 120  # a client's clock can run this far ahead of ours
_FAST_CLOCK_SECONDS = 900  # and up to here it is only wrong, and the record is recent
_EDITION = 3  # raise it when a decoder is corrected, so that its readings win over those already stored


def new_ledger(info: LedgerInfo) -> Ledger:
    return Ledger(info, edition=_EDITION, order=Order())


class LaterRecord(Exception):  # noqa: N818 - not an error: reading resumes at this record
    """Raised at a record that is stamped after the time to read up to."""


class Stamp(Struct, array_like=True, frozen=True, gc=False):
    """A source's inode, size and times. Equal stamps mean that a source has not changed."""

    inode: int = 0
    size: int = 0
    modified_ns: int = 0
    changed_ns: int = 0

    @classmethod
    def of(cls, stat: os.stat_result) -> "Stamp":
        return cls(stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


class Cursor(Struct, kw_only=True):
    """A resumable reader of one source: a transcript or a database.

    All its state is in fields, so that it can be saved between any two reads.
    """

    with_items: bool = True  # if not, it may save time by leaving out what entered the context
    stamp: Stamp = Stamp()  # the source's, from just before the last read
    offset: int = 0  # the bytes read, for the progress bar
    finished: bool = False  # nothing more can be read until the source changes
    held_back: bool = False  # reading stopped at a record stamped after `until`
    understood: bool = False  # some record was of a kind that this agent writes
    now: float = math.inf
    until: float = math.inf  # for `--at`: reading stops at the first later record
    latest: float = 0.0  # the greatest timestamp read
    in_future: bool = False  # the record in hand is stamped after `now`
    # Two times at which the source has to be looked at again, even if it has not changed.
    reread_at: float = math.inf  # from its start, because a time that was in the future no longer is
    recheck_at: float = math.inf  # from where it is, because the last read checked only part of it

    @classmethod
    def start(cls, path: str) -> Self:
        raise NotImplementedError

    @property
    def ledgers(self) -> list[Ledger]:
        raise NotImplementedError

    def take_changed(self) -> list[Ledger] | None:
        """Return the ledgers changed since the last call, or None if any may have changed or gone."""
        return None

    def read(self, path: str, previous: Stamp, max_bytes: float) -> bool:
        """Read about `max_bytes` more, and set `finished`. Raises `OSError` or `LaterRecord`.

        Returns False, having read nothing, if the source was rewritten and needs a new cursor.
        """
        raise NotImplementedError

    def time_of(self, at: float, ledger: Ledger) -> float:
        """Check a record's timestamp, and return the time to use for it.

        A time in the future counts as unknown: the last known time stands in for it, or else the file's.
        """
        if not 0 <= at < LAST_PLAUSIBLE_TIME:
            raise ValueError("the timestamp is out of range")
        if at > self.latest:
            if at > self.until:
                raise LaterRecord
            self.latest = at
        self.in_future = at > self.now + _CLOCK_SKEW_SECONDS
        info = ledger.info
        if order := ledger.order:
            order.latest = max(order.latest, info.last_at)
            order.note(len(ledger.calls), at, self.in_future)
            if self.in_future and not info.first_at:
                order.began = at
        if not self.in_future:
            return at
        info.future_lines += 1
        self.reread_at = min(self.reread_at, max(at, self.now + _FAST_CLOCK_SECONDS))
        written_at = min(self.now, self.stamp.modified_ns / 1e9)
        if at <= self.now + _FAST_CLOCK_SECONDS:
            return written_at
        if not info.last_at:
            info.guessed_at = written_at
        return info.last_at or written_at
