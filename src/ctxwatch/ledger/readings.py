"""Plan readings: how much of a subscription's allowance was used, as the provider reported it."""

from msgspec import Struct
from msgspec.structs import force_setattr

from ctxwatch.ledger.call import plausible_time

_READING_SLOT_SECONDS = 300


class PlanReading(Struct, frozen=True, omit_defaults=True):
    """The share of one allowance, such as the five-hour window's, that had been used at one moment."""

    agent: str
    window_minutes: int
    used: float
    resets_at: float | None
    seen_at: float
    limit_id: str = ""  # empty for the plan itself
    login: str = ""  # the client's folder, which holds one login; versions up to 0.2.0 did not record it
    source: str = ""  # the label that it was imported under

    def __post_init__(self) -> None:
        # A history may hold a reset time that no calendar can show.
        force_setattr(self, "resets_at", plausible_time(self.resets_at))

    @property
    def slot(self) -> str:
        """The key that the reading is stored under.

        Clients repeat a reading with every reply. Equal readings in the same five minutes share a slot, and
        only the latest is kept.
        """
        period = int(self.seen_at // _READING_SLOT_SECONDS)
        owner = f"\n{self.login}\n{self.source}".rstrip("\n")
        return f"{period}:{self.agent}:{self.limit_id}:{self.window_minutes}:{self.used}{owner}"


def owner_in(slot: str) -> tuple[str, str]:
    """Return the login and the source that a slot names.

    The history's table has no columns for them, so they are stored as part of the slot.
    """
    _, login, source, *_ = f"{slot}\n\n".split("\n")
    return login, source
