"""Makes one event run the alert command once, however many monitors, watchers and hooks see it."""

from ctxwatch.economics.alerts import Occasion
from ctxwatch.store.claims import Claims
from ctxwatch.system.folders import state_folder


def is_ours_to_send(occasion: Occasion) -> bool:
    """Claim an alert. Where claims cannot be written, two alerts are better than none."""
    if occasion.kind == "stopped":  # the hook that did it has sent the runaway's or the day's
        return False
    try:
        return Claims(state_folder()).claim((occasion.kind, occasion.subject), occasion, occasion.is_news)
    except OSError:
        return True
