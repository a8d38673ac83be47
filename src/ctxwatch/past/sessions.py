"""Past sessions as a query returns them, each with the summaries of its ledgers."""

from collections.abc import Iterator

from msgspec import Struct

from ctxwatch.economics.loops import delegated_usd
from ctxwatch.economics.payback import priced_restarts
from ctxwatch.economics.step import Spend
from ctxwatch.economics.tally import Slice
from ctxwatch.ledger.dialect import Dialect
from ctxwatch.ledger.ledger import LedgerInfo
from ctxwatch.past.pull_requests import PullRequests
from ctxwatch.past.summary import Summary
from ctxwatch.prices.names import undated
from ctxwatch.safe_text import clean
from ctxwatch.snapshot import Restart

UNKNOWN = "(unknown)"  # what calls with no project or branch go by


class PastSession(Struct, frozen=True, gc=False):
    """A past session, with the description and the summary of each of its ledgers.

    The main ledger comes first in each list, then its subagents and compaction records.
    """

    dialect: Dialect
    infos: list[LedgerInfo]
    summaries: list[Summary]
    as_used: list[Summary]  # on the models really used; the same unless priced as another
    has_transcript: bool
    project: str  # made distinct from others of the same name; empty if unknown
    pull_requests: PullRequests

    @property
    def info(self) -> LedgerInfo:
        return self.infos[0]

    @property
    def main(self) -> Summary:
        return self.summaries[0]

    @property
    def last_at(self) -> float:
        return max(info.last_at for info in self.infos)

    @property
    def spend(self) -> Spend:
        return Spend.total(slice_.spend for summary in self.summaries for slice_ in summary.slices)

    @property
    def has_calls(self) -> bool:
        return any(summary.slices for summary in self.summaries)

    @property
    def unattended_usd(self) -> float:
        """The cost of the turns that a schedule began, and of the subagents that they launched."""
        if not self.main.firings:  # as in most sessions, whose subagents then need not be added up
            return 0.0
        began = (info.first_at for info in self.infos[1:])
        subagents = zip(began, (summary.spend.priced_usd for summary in self.summaries[1:]), strict=True)
        return self.main.firing_usd + delegated_usd(self.main.firings, subagents)

    @property
    def restarts(self) -> tuple[Restart, ...]:
        recorded = [call for summary in self.summaries for call in summary.compaction_calls]
        return priced_restarts(self.main.aftermaths, self.main.compactions, recorded)

    @property
    def called(self) -> set[str]:
        """The skills and servers that the session used.

        A summary's start-up parts list all that they offer as `never_called`, so take these names off.
        """
        return {name for summary in self.summaries for name in summary.called}

    def pull_request_names(self) -> list[str]:
        """Name the pull request of each of the `slices`."""
        name_of, ledgers = self.pull_requests.name_of, zip(self.infos, self.summaries, strict=True)
        return [name_of(slice_, info) for info, summary in ledgers for slice_ in summary.slices]

    def slices(self) -> Iterator[tuple[Slice, bool]]:
        """Yield each slice of spending, with whether subagents spent it."""
        for number, summary in enumerate(self.summaries):
            for slice_ in summary.slices:
                yield slice_, slice_.role == "side" or (number > 0 and slice_.role == "thread")


class Past(Struct, frozen=True):
    """The sessions that a query selected, with where it looked and what it could not read."""

    sessions: list[PastSession]
    at: float
    since: float | None
    priced_as: str | None
    searched: tuple[str, ...]
    problems: tuple[str, ...]
    skips_named: dict[str, int] = {}  # by ledger, the skipped lines that `doctor` has shown
    forgotten_in_use: int = 0  # sessions that were forgotten and then used again, and are left out

    @property
    def infos(self) -> list[LedgerInfo]:
        return [info for session in self.sessions for info in session.infos]

    @property
    def skipped_lines(self) -> int:
        return sum(info.skipped_lines for info in self.infos)

    @property
    def new_skipped_lines(self) -> int:
        """The skipped lines to warn of: all of them, unless `doctor` has shown every one."""
        damaged = (info for info in self.infos if info.skipped_lines)
        has_new = any(info.skipped_lines > self.skips_named.get(info.key, 0) for info in damaged)
        return self.skipped_lines if has_new else 0

    @property
    def client_priced_models(self) -> list[str]:
        """The models that the price table lacks, which are priced from the client's own totals."""
        summaries = (summary for session in self.sessions for summary in session.summaries)
        return sorted({clean(undated(model)) for summary in summaries for model in summary.client_priced})
