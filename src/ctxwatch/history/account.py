"""The history as read: each session's files and their tallies."""

from collections.abc import Iterator

from msgspec import Struct

from ctxwatch.history.tally import Slice, Sums, Tally
from ctxwatch.ledger.dialect import Dialect
from ctxwatch.ledger.ledger import Heading


class File(Struct, frozen=True):
    path: str
    heading: Heading
    tally: Tally
    actual: Tally  # on the models really used; the same as `tally` unless priced as another
    is_compaction_record: bool


class Account(Struct, frozen=True):
    """One session."""

    dialect: Dialect
    main: File
    helpers: tuple[File, ...]

    @property
    def files(self) -> tuple[File, ...]:
        return self.main, *self.helpers

    @property
    def has_calls(self) -> bool:
        return any(file.tally.sums for file in self.files)

    @property
    def unattended_usd(self) -> float:
        """Scheduled firings, with the subagents that they launched."""
        firings = self.main.tally.firings
        launched = (f for f in self.helpers if any(one.launched(f.heading.first_at) for one in firings))
        return self.main.tally.firing_usd + sum(s.usd for file in launched for s in file.tally.sums.values())

    def sums(self) -> Iterator[tuple[Slice, Sums, bool]]:
        """Each with whether subagents spent it."""
        for file in self.files:
            is_subagent = file is not self.main and not file.is_compaction_record
            for key, sums in file.tally.sums.items():
                yield key, sums, is_subagent or key.is_side


class History(Struct, frozen=True):
    accounts: tuple[Account, ...]
    at: float
    since: float | None
    priced_as: str | None
    searched: tuple[str, ...]
    problems: tuple[str, ...]

    @property
    def files(self) -> list[File]:
        return [file for account in self.accounts for file in account.files]
