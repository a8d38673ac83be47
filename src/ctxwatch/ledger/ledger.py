"""A ledger: the calls and events of one session or subagent, and how two readings of it are joined."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import reduce

from msgspec import Struct, field
from msgspec.structs import replace

from ctxwatch.ledger.call import UNKNOWN_MODEL
from ctxwatch.ledger.call_log import CallLog, Order, hash_of, split_hashes
from ctxwatch.ledger.ending import NO_ENDING, Ending
from ctxwatch.ledger.projects import Checkout
from ctxwatch.ledger.readings import PlanReading
from ctxwatch.ledger.streaks import Streaks
from ctxwatch.safe_text import clean

LOCAL = "local"  # the source of this machine's own sessions, which have no label
IMPORTED = "imported"  # the source of sessions that were imported without a label


class ClientTotal(Struct, frozen=True):
    """The cost and tokens that the client itself recorded for one model in one session."""

    usd: float
    input: int
    write: int
    write_1h: int
    read: int
    output: int
    is_vouched: bool = True  # the client knew the model's price


class Rebuild(Struct, array_like=True, frozen=True, gc=False):
    """The first call after a compaction, from which the cost of the next compaction is estimated."""

    at: float
    first_context: int  # that of the session's first call
    context: int
    read: int


class Offer(Struct, array_like=True, frozen=True, gc=False):
    """A tool, skill, server or kind of subagent announced to the model at start-up, and that text's size."""

    kind: str  # "tool", "skill", "server" or "agent"
    name: str  # as `Ledger.called` would have it
    characters: int
    full_name: str = ""  # a server's own name, which its tools' names spell without punctuation
    is_cut: bool = False  # a skill whose description was left out, as the list was full


class Piece(Struct, array_like=True):
    """One part of the context that a session starts with, such as an instruction file or a list of skills."""

    part: str
    label: str
    characters: int
    offers: list[str] = []  # the skills or servers that it lists
    sized: list[Offer] = []  # those of its offers that a setting might take out


class Compaction(Struct, omit_defaults=True):
    """The replacement of a session's context by a summary."""

    at: float
    started: float
    summary_tokens: int | None = None
    automatic: bool = False  # the client began it, because the context had reached its limit
    tokens_before: int | None = None  # by the client's own count
    model: str = ""  # that of the call before it

    def joined(self, newer: "Compaction") -> "Compaction":
        return replace(
            newer,
            summary_tokens=newer.summary_tokens or self.summary_tokens,
            automatic=newer.automatic or self.automatic,
            tokens_before=newer.tokens_before or self.tokens_before,
            model=newer.model or self.model,
        )


class PullRequestLink(Struct, array_like=True, frozen=True, gc=False):
    """A session's evidence that a pull request was open on a branch."""

    at: float  # the calls up to this time came before it
    repository: str  # as owner/name, or empty if it is not known
    number: int
    branch: str

    @property
    def subject(self) -> tuple[str, int, str]:
        return self.repository, self.number, self.branch


class LedgerInfo(Struct, omit_defaults=True, gc=False):
    """Everything about a session or subagent as a whole: its ids, title, project, times and client totals.

    It holds no calls, so it is small enough to keep in memory for every ledger. `key` names the ledger in the
    history, the cache and the index.
    """

    agent: str
    id: str
    parent_id: str | None = None  # set for a subagent, or for a record of compaction calls
    path: str = ""  # of the transcript, when it was last seen
    title: str = ""  # given by the client or the user
    first_prompt: str = ""  # the user's own words, so the history never keeps it
    cwd: str = ""
    repository: str = ""  # as found while the working directory existed
    versions: list[str] = []
    first_at: float = 0.0
    last_at: float = 0.0
    skipped_lines: int = 0
    future_lines: int = 0  # stamped later than the time at which they were read
    guessed_at: float = 0.0  # stands in for `first_at`, if even the first line was stamped in the future
    closed: bool = False  # the client wrote its closing totals after the last call
    client_totals: dict[str, ClientTotal] = {}
    closings: list[tuple[float, int]] = []  # the client's latest closings: the time and the context
    cleared_at: float = 0.0  # when `/clear` started this session
    client_id: str = ""  # the same for every session that one client process opens
    last_context: int = 0
    rebuilds: list[Rebuild] = []  # the latest few
    providers: dict[str, str] = {}  # by model, for a client whose settings name a model by both
    remote: str = ""  # of the repository, as `remote_name` spells it
    kind: str = ""  # of a subagent, as its client names it
    source: str = ""  # the label that it was imported under, if any; see `is_imported`
    pull_requests: tuple[PullRequestLink, ...] = ()
    default_branch: str = ""  # of the repository, looked up only if there are pull requests
    handed_off_by: str = ""  # the id of the session whose hand-off note began this one
    lead_id: str = ""  # of a teammate: the session in which its permission prompts open

    @property
    def key(self) -> str:
        """The ledger's unique name. A subagent's id need only be unique within its parent."""
        own = f"{self.agent}:{self.id}"
        return f"{own}@{self.parent_id}" if self.parent_id else own

    @property
    def key_as_session(self) -> str:
        """The key that the ledger has with no parent.

        A subagent's transcript can be read, and stored or forgotten under this key, before its parent is
        known. So a ledger with the same agent and id as a subagent, but no parent, is that subagent.
        """
        return LedgerInfo(self.agent, self.id).key

    @property
    def parent_key(self) -> str | None:
        """The key that its parent has, unless that is a subagent too."""
        return LedgerInfo(self.agent, self.parent_id).key if self.parent_id else None

    @property
    def is_imported(self) -> bool:
        """Whether it is another machine's. A backup that was restored under the label `local` is not."""
        return self.source not in ("", LOCAL)

    @property
    def client_version(self) -> str:
        return self.versions[-1] if self.versions else ""

    @property
    def name(self) -> str:
        return clean(self.title or self.first_prompt) or clean(self.id)[:8]

    @property
    def root(self) -> str:
        """The project's folder, with forward slashes even if it was written on Windows."""
        return (self.repository or self.cwd).replace("\\", "/").rstrip("/")

    @property
    def checkout(self) -> Checkout:
        return self.root, self.remote

    def saw(self, at: float) -> None:
        """Extend the session's times to take in activity at `at`."""
        if at > self.last_at:
            self.last_at = at
            self.first_at = self.first_at or at

    def was_active_since(self, since: float) -> bool:
        return since <= (0 if self.last_at == self.guessed_at else self.last_at)

    def lasting(self) -> "LedgerInfo":
        """Return what the history keeps: no words of the user's, and nothing that holds only for now."""
        return replace(self, first_prompt="", skipped_lines=0, future_lines=0, lead_id="")

    def joined(self, newer: "LedgerInfo") -> "LedgerInfo":
        known_starts = [part.first_at for part in (self, newer) if part.first_at != part.guessed_at]
        totals = sorted([*self.client_totals.items(), *newer.client_totals.items()], key=_tokens_in_total)
        return replace(
            newer,
            title=newer.title or self.title,
            first_prompt=self.first_prompt or newer.first_prompt,
            cwd=self.cwd or newer.cwd,
            repository=self.repository or newer.repository,
            remote=self.remote or newer.remote,
            kind=newer.kind or self.kind,
            handed_off_by=self.handed_off_by or newer.handed_off_by,
            lead_id=newer.lead_id or self.lead_id,
            source=newer.source or self.source,
            pull_requests=tuple(
                {link.subject: link for link in self.pull_requests + newer.pull_requests}.values()
            ),
            default_branch=self.default_branch or newer.default_branch,
            versions=list(dict.fromkeys([*self.versions, *newer.versions])),
            first_at=min(filter(None, known_starts), default=self.first_at or newer.first_at),
            skipped_lines=self.skipped_lines + newer.skipped_lines,
            future_lines=self.future_lines + newer.future_lines,
            providers=self.providers | newer.providers,
            cleared_at=self.cleared_at or newer.cleared_at,
            rebuilds=newer.rebuilds or self.rebuilds,
            closings=newer.closings or self.closings,
            client_id=newer.client_id or self.client_id,
            last_context=newer.last_context or self.last_context,
            client_totals=dict(totals),
        )


def id_in(key: str) -> str:
    """Return the id in a main ledger's key."""
    return key.partition(":")[2]


def _tokens_in_total(entry: tuple[str, ClientTotal]) -> int:
    """Count the tokens in a client total. A total that was made from part of a transcript counts fewer."""
    _, total = entry
    return total.input + total.write + total.read + total.output


def _startup_completeness(startup: list[Piece]) -> tuple[int, int]:
    """Rank a reading of a start-up context by how much it holds. What 0.2.0 stored has no sizes."""
    return len(startup), sum(len(piece.sized) for piece in startup)


class Ledger(Struct, omit_defaults=True):
    """The recorded calls and events of one session or subagent. It holds token counts, but no prices."""

    info: LedgerInfo = field(name="heading")  # stored as "heading", in the history and in exports
    calls: CallLog = field(default_factory=CallLog)
    compactions: list[Compaction] = []
    just_compacted: bool = False  # no call has followed the last compaction yet
    request_started: float | None = None  # a request that has left and is not answered yet
    mid_turn: bool = False
    window: int | None = None
    readings: dict[str, PlanReading] = {}  # by slot
    startup: list[Piece] = []
    called: list[str] = []  # the skills, servers, kinds of subagent and optional tools that it used
    typed_at: list[float] = []  # when a person typed something, in order; each begins a run
    streaks: Streaks = field(default_factory=Streaks)
    scheduled: list[int] = []  # a checksum of each text that it scheduled to be sent to itself
    withdrawn: bytes = b""  # the call hashes of records that look like calls, and were once stored as such
    edition: int = 0  # of the decoders that read it; a later edition corrects an earlier one
    ending: Ending = NO_ENDING
    order: Order | None = None  # known only if one transcript holds every call; the history never keeps it

    def withdraw(self, key: str) -> None:
        """Record that this key names no call, so that the history drops any that it holds under it."""
        self.withdrawn += hash_of(key)

    def remove(self, keys: list[str]) -> None:
        """Take out some of the latest calls, which have turned out to be parts of others."""
        if keys:
            self.calls = self.calls.without(keys)
            self.withdrawn += b"".join(map(hash_of, keys))
            if self.order and (prompt := self.order.prompt):
                self.order.prompt = replace(prompt, place=min(prompt.place, len(self.calls)))

    def typed(self, at: float, is_at_keyboard: bool | None = None) -> None:
        """Record that a person typed something. It comes after every call so far, whatever its stamp says."""
        order, place = self.order or Order(), len(self.calls)
        stamp = order.stamp(place, at)
        if stamp in self.typed_at[bisect_left(self.typed_at, stamp) :][:1] or stamp in order.moved_prompts:
            return  # an earlier prompt, written again
        self.ending = NO_ENDING
        self.streaks.end_all(at)
        last = self.calls.last
        if before := max([last.at if last else 0, *self.typed_at[-1:]]):
            at = max(at, math.nextafter(before, math.inf))
        self.typed_at.append(at)
        order.note_prompt(place, stamp, at, is_at_keyboard)

    def launched(self, key: str, at: float) -> None:
        """Record that the call with this key, which is the latest or the next, starts a subagent."""
        if self.order:
            place = len(self.calls)
            self.order.note_launch(
                place - 1 if key in self.calls.recent else place, self.order.stamp(place, at)
            )

    def compacted(self, compaction: Compaction) -> None:
        models = (call.model for call in reversed(self.calls.recent.values()) if call.role == "thread")
        if (model := next(models, UNKNOWN_MODEL)) != UNKNOWN_MODEL:
            compaction.model = model
        self.compactions.append(compaction)
        self.just_compacted, self.request_started = True, None
        self.info.saw(compaction.at)

    def joined(self, newer: "Ledger") -> "Ledger":
        """Join two readings of one session. Nothing is lost, except calls that either has withdrawn."""
        return self._corrected_by(newer)._merged(newer._corrected_by(self))

    def _corrected_by(self, other: "Ledger") -> "Ledger":
        """Return the ledger without what `other` shows it to have misread."""
        ledger = self
        if other.edition > self.edition:
            reread = {event.at: event for event in other.compactions}
            events = [
                replace(event, automatic=reread.get(event.at, event).automatic) for event in self.compactions
            ]
            start, end = other.info.first_at, math.nextafter(other.info.last_at, math.inf)
            typed_at = [at for at in self.typed_at if not start <= at <= end]
            streaks = self.streaks.outside(start, end)
            ledger = replace(ledger, compactions=events, typed_at=typed_at, streaks=streaks)
        if call_hashes := set(split_hashes(other.withdrawn)).intersection(
            split_hashes(bytes(self.calls.call_hashes))
        ):
            suspects = (call.key for call in self.calls if hash_of(call.key) in call_hashes)
            if misread := {key for key in suspects if not other.calls.find(key)}:
                info = replace(self.info, client_totals={})  # they were summed over those calls too
                ledger = replace(ledger, info=info, calls=self.calls.without(misread))
        return ledger

    def _merged(self, newer: "Ledger") -> "Ledger":
        compactions = {event.at: event for event in self._compactions_to_keep(newer)}
        for event in newer._compactions_to_keep(self):
            compactions[event.at] = compactions.get(event.at, event).joined(event)
        calls = self.calls.joined(newer.calls)
        order = newer.order if len(newer.calls) == len(calls) else None
        # What a later edition has read only in part stays open to correction by the other parts.
        whole = [part.edition for part in (self, newer) if len(part.calls) == len(calls)]
        return replace(
            newer,
            info=self.info.joined(newer.info),
            calls=calls,
            compactions=[compactions[at] for at in sorted(compactions)],
            window=newer.window or self.window,
            typed_at=sorted({*self.typed_at, *newer.typed_at}),
            streaks=self.streaks.joined(newer.streaks),
            readings=self.readings | newer.readings,
            startup=max(newer.startup, self.startup, key=_startup_completeness),
            called=list(dict.fromkeys([*self.called, *newer.called])),
            withdrawn=b"".join(dict.fromkeys(split_hashes(newer.withdrawn + self.withdrawn))),
            order=order and replace(order, began=order.began or newer.info.first_at),
            edition=max(whole, default=min(self.edition, newer.edition)),
        )

    def _compactions_to_keep(self, other: "Ledger") -> list[Compaction]:
        """Return the compactions, less any with a guessed time that `other` has with its true time."""
        theirs = {event.at for event in other.compactions}
        ours_alone = {event.at for event in self.compactions} - theirs
        if not ours_alone or len(other.compactions) < len(self.compactions):
            return self.compactions
        untimed = [call for call in self.calls if call.untimed]
        corrected = (call.at for call in untimed if (twin := other.calls.find(call.key)) and not twin.untimed)
        guesses = ours_alone.intersection(corrected)
        return [event for event in self.compactions if event.at not in guesses]

    def until(self, at: float) -> "Ledger":
        """Return the ledger as it stood at an earlier time, as far as its calls and events show."""
        info = self.info
        if at >= info.last_at:
            return self
        calls, following = self.calls.until(at)
        compactions = [event for event in self.compactions if event.at <= at]
        last_call_at = max([call.at for call in calls.from_page(-1)], default=0.0)
        compacted_at = compactions[-1].at if compactions else 0.0
        opens_cycle = following.after_compaction if following else self.just_compacted
        first_at = info.first_at if info.first_at <= at else 0.0
        last_at = max(first_at, last_call_at, compacted_at)
        return replace(
            self,
            info=replace(info, first_at=first_at, last_at=last_at, closed=False),
            calls=calls,
            compactions=compactions,
            typed_at=self.typed_at[: bisect_right(self.typed_at, at)],
            streaks=self.streaks.until(at),
            order=None,
            just_compacted=opens_cycle and compacted_at >= last_call_at > 0,
            request_started=following.started if following and following.started <= at else None,
            mid_turn=following is not None and following.trigger in ("tool", "subagent"),
            readings={slot: reading for slot, reading in self.readings.items() if reading.seen_at <= at},
        )


def joined(parts: Iterable[Ledger]) -> Ledger:
    """Join the parts of a ledger.

    Where they differ, the one that reaches furthest in time wins. In a tie, the one that later decoders read
    does, and then the last one given.
    """
    return reduce(Ledger.joined, sorted(parts, key=_reach))


def _reach(part: Ledger) -> tuple[float, int]:
    return max(part.info.last_at, part.order.latest if part.order else 0), part.edition
