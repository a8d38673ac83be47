"""A hook's full check: it prices the run or the prompt, answers the client, and sends the alert."""

import time
from collections.abc import Mapping
from contextlib import suppress

from ctxwatch.agents.registry import AGENTS
from ctxwatch.clients import hooks
from ctxwatch.commands.options import load_settings, open_store
from ctxwatch.engine.claims import is_ours_to_send
from ctxwatch.errors import UserError
from ctxwatch.guard.decision import Decision, Guard
from ctxwatch.guard.headroom import save_headroom
from ctxwatch.guard.text.client_messages import client_message
from ctxwatch.ledger.ledger import LedgerInfo
from ctxwatch.prices.model import WEB_SEARCH_USD, Rates
from ctxwatch.render import runs
from ctxwatch.safe_text import clean
from ctxwatch.settings.settings import Settings
from ctxwatch.store.guard_log import GuardLog
from ctxwatch.system.folders import state_folder


def check(client_input: dict[str, object], environment: Mapping[str, str], began_at: float) -> None:
    """Check one hook event, and print the answer if the guard acts.

    `began_at` is the monotonic time at which the hook started. The caller records any exception as a fault.
    """
    match client_input:
        case {"hook_event_name": str(event), "session_id": str(session), "transcript_path": str(path)}:
            pass
        case _:
            raise UserError("a hook's input was not the JSON that Claude Code sends")
    checked_at = time.time()
    with suppress(OSError):  # a stop that is on record must still be made on a full disk
        GuardLog(state_folder()).note_hook_ran(session, checked_at)
    if hooks.is_exempt(environment):
        return
    settings, presence = load_settings(), hooks.presence(environment)
    with open_store(settings, is_frequent=True) as store:
        guard = Guard(AGENTS["claude"], session, path, settings, store, began_at)
        if event == hooks.TOOLS:
            decision = guard.after_tools()
        elif event == hooks.PROMPT and isinstance(prompt := client_input.get("prompt"), str):
            decision = guard.before_prompt(prompt, presence)
        else:
            raise UserError(f"a hook was run for {event[:40]}, which it does not handle, or with no prompt")
        if decision:
            message = client_message(
                decision.interventions, decision.run, session, is_headless=presence == "headless"
            )
            print(hooks.answer(event, message), flush=True)
            _alert(decision, guard.info, presence, settings, store.guard)
        elif event == hooks.TOOLS:
            _save_headroom(guard, path, checked_at, store.guard)


def _alert(
    decision: Decision, info: LedgerInfo, presence: hooks.Presence, settings: Settings, log: GuardLog
) -> None:
    delivery = settings.delivery
    if decision.alert and delivery.runs_command and is_ours_to_send(decision.alert):
        from ctxwatch.agents.resume import resume_command
        from ctxwatch.commands.disclosure import disclosed
        from ctxwatch.system.notifier import start_alert_command

        agent = AGENTS[info.agent]
        job = runs.Job(
            id=clean(info.id),
            title=info.name,
            project=runs.project_of(info),
            dialect=agent.dialect,
            run=decision.run,
            resume=resume_command(agent, info) if info.path else (),
            is_open=None if presence == "unknown" else presence == "keyboard",
        )
        stop = decision.interventions[-1]
        text = runs.stop_alert(disclosed(stop, delivery), disclosed(job, delivery))
        if failure := start_alert_command(delivery.command, runs.with_id(text, stop.session and job.id)):
            log.note_fault(f"the alert command {delivery.command[0]} failed: {failure}")


def _save_headroom(guard: Guard, path: str, checked_at: float, log: GuardLog) -> None:
    """Save what later hooks need to skip the full check while the run is far from its limits."""
    if guard.checked is None:
        return
    engine, session, headroom = guard.checked.engine, guard.checked.key, guard.headroom
    keys = engine.index.families[session]
    models = {
        model: key for key in keys for manifest in engine.index.manifests[key] for model in manifest.models
    }
    prices = {model: engine.pricing(key, as_used=True).price_of(model) for model, key in models.items()}
    if unpriced := sorted(model for model, price in prices.items() if price is None):
        log.note_fault(f"there is no price for {unpriced[0]}, so its calls count toward no budget")
    readers = engine.sources.readers.items()
    save_headroom(
        path,
        made_at=checked_at,
        seconds_left=headroom.seconds,
        usd_left=headroom.usd,
        failures_left=headroom.failures,
        read_up_to={file: (reader.cursor.stamp.inode, reader.cursor.offset) for file, reader in readers},
        models=list(models),
        rates=_by_usage_field(Rates.dearest(price.highest_rates() for price in prices.values() if price)),
    )


def _by_usage_field(rates: Rates) -> dict[str, float]:
    """Name each rate by the field of a transcript's `usage` that it prices."""
    return {
        "input_tokens": rates.input,
        "cache_creation_input_tokens": rates.write_1h,
        "ephemeral_5m_input_tokens": rates.write_5m,  # some relays give these two and no total
        "ephemeral_1h_input_tokens": rates.write_1h,
        "cache_read_input_tokens": rates.read,
        "output_tokens": rates.output,
        "web_search_requests": WEB_SEARCH_USD,
    }
