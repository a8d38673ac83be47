"""What one transcript file says. It holds no prices, no floor and no message text."""

from msgspec import Struct, field

from ctxwatch.ledger.call import LABEL_LENGTH
from ctxwatch.ledger.call_log import CallLog
from ctxwatch.text import clean


class PlanLimit(Struct, frozen=True):
    """How much of a subscription's allowance was used, as its provider reported it."""

    agent: str
    window_minutes: int
    used: float
    resets_at: float | None
    seen_at: float


class ClientTotal(Struct, frozen=True):
    """The client's own account of one model in one session."""

    usd: float
    input: int
    write: int
    write_1h: int
    read: int
    output: int


class Compaction(Struct, frozen=True):
    at: float
    started: float


class Heading(Struct):
    """Whose file it is."""

    agent: str
    id: str
    parent_id: str | None = None  # set for a subagent, or for a record of compaction calls
    title: str = ""
    cwd: str = ""
    versions: list[str] = []
    first_at: float = 0.0
    last_at: float = 0.0
    skipped_lines: int = 0
    closed: bool = False  # the client wrote its closing totals after the last call
    client_totals: dict[str, ClientTotal] = {}

    @property
    def name(self) -> str:
        return clean(self.title) or clean(self.id)[:8]

    @property
    def project(self) -> str:
        """The last part of the working directory, which may have been written on Windows."""
        return clean(self.cwd.replace("\\", "/").rstrip("/").rpartition("/")[2][:LABEL_LENGTH])

    def saw(self, at: float) -> None:
        if at > self.last_at:
            self.last_at = at
            self.first_at = self.first_at or at


class Ledger(Struct):
    heading: Heading
    calls: CallLog = field(default_factory=CallLog)
    compaction: Compaction | None = None  # one that no call has followed yet
    summary_tokens: int | None = None
    request_started: float | None = None  # a request that has left and is not answered yet
    mid_turn: bool = False
    window: int | None = None
    limits: tuple[PlanLimit, ...] = ()
