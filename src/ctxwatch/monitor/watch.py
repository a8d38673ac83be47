"""`ctxwatch watch`: prints and sends the monitor's alerts, with no screen."""

import asyncio
import sys
from contextlib import nullcontext
from functools import partial

from ctxwatch.commands.options import Options, open_store
from ctxwatch.commands.warnings import warn_of
from ctxwatch.economics.alerts import Alert, AlertGate
from ctxwatch.engine.feed import Feed
from ctxwatch.errors import UserError
from ctxwatch.figures import local_time
from ctxwatch.monitor.catch_up import catching_up
from ctxwatch.monitor.command import open_engine
from ctxwatch.monitor.follow import Follower
from ctxwatch.monitor.outgoing import claim_for_command
from ctxwatch.monitor.text.alerts import alert_json, alert_line, id_of
from ctxwatch.render.json_output import dump
from ctxwatch.render.runs import with_id
from ctxwatch.safe_text import clean
from ctxwatch.settings.settings import Delivery, Settings
from ctxwatch.snapshot import Snapshot
from ctxwatch.system import desktop, terminal
from ctxwatch.system.notifier import run_alert_command


def run(options: Options) -> int:
    settings = options.settings()
    if not settings.delivery.enabled:
        raise UserError(
            "there is nothing to watch for, because the settings say `enabled = false` in [alerts]"
        )
    with open_store(settings, with_history=not options.paths) as store:
        feed = Feed(open_engine(options, settings, store))
        if sys.stderr.isatty():
            print("Watching for alerts. Ctrl+C stops.", file=sys.stderr)
        with catching_up() if store.history.keeps_ledgers else nullcontext():
            asyncio.run(_watch(feed, settings, options.json))
        feed.engine.save()
    return 0


async def _watch(feed: Feed, settings: Settings, as_json: bool) -> None:
    follower, gate, delivery = Follower(feed), AlertGate(settings.alert_levels), settings.delivery
    loop, problems, sending = asyncio.get_running_loop(), set[str](), set[asyncio.Task[None]]()
    terminal.on_ending(lambda: loop.call_soon_threadsafe(follower.stop))
    async for snapshot in follower.snapshots():
        warn_of(tuple(problem for problem in snapshot.problems if problem not in problems))
        problems = set(snapshot.problems)
        if not (alerts := gate.due(snapshot, muted=())):
            continue
        if outgoing := claim_for_command(alerts, snapshot, gate, delivery):
            sending.add(task := asyncio.create_task(_send(delivery, outgoing)))
            task.add_done_callback(sending.discard)
        for alert in alerts:
            print(
                dump(alert_json(alert, snapshot), indent=0) if as_json else _log_line(alert, snapshot),
                flush=True,
            )
        if sys.stdout.isatty():
            _ring(delivery, " ".join(alert_line(alert, snapshot) for alert in alerts))
    await asyncio.gather(*sending)


def _log_line(alert: Alert, snapshot: Snapshot) -> str:
    line = f"{local_time(snapshot.at, '%Y-%m-%d %H:%M:%S')} {alert.kind}: {alert_line(alert, snapshot)}"
    return with_id(line, id_of(alert))


async def _send(delivery: Delivery, text: str) -> None:
    if failure := await run_alert_command(delivery.command, text):
        print(clean(f"ctxwatch: the alert command {delivery.command[0]} failed: {failure}"), file=sys.stderr)


def _ring(delivery: Delivery, text: str) -> None:
    """Ring the terminal's bell, and send its desktop notification."""
    write = partial(print, end="", flush=True)
    if delivery.bell:
        write("\a")
    if delivery.notification:
        desktop.notify(text, write, delivery.command)
