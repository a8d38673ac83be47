"""Formats the page that `ctxwatch doctor` prints."""

from collections import Counter, defaultdict
from typing import assert_never

from rich.text import Text

from ctxwatch.doctor.logic.checkup import Checkup, DamagedLedger, HarmfulLimit
from ctxwatch.doctor.logic.price_audit import TOLERANCE, Agreement, ModelAudit
from ctxwatch.figures import counted, local_time, percent
from ctxwatch.render import phrases
from ctxwatch.render.guard_state import state_lines
from ctxwatch.render.lines import DANGER, MUTED, WARNING, Lines, heading, table, titles, wrap
from ctxwatch.safe_text import clean

_STALE_PRICES_DAYS = 90
_FILES_SHOWN = 10
_VERSIONS_SHOWN = 12


def doctor_page(checkup: Checkup, width: int) -> Lines:
    """Draw the page. Paths are never cut or wrapped, so that they can be copied."""
    sections = (
        ("Folders searched", _folders(checkup)),
        ("Found", _found(checkup, width)),
        ("Not read", _not_read(checkup)),
        ("Claude Code's status line", _status_line(checkup.status_line_problem)),
        ("The guard", [line for text in state_lines(checkup.guard) for line in wrap(text, width)]),
        (
            "Limits that do harm",
            [line for limit in checkup.harmful_limits for line in _harmful_limit(limit, width)],
        ),
        ("Old copies of your settings", _stray_copies(checkup.stray_copies, width)),
        ("Prices", _prices(checkup, width)),
        ("Against the client's own totals", _audits(checkup.audits, width)),
    )
    return [line for title, body in sections if body for line in (*heading(title, width), *body)][1:]


def _folders(checkup: Checkup) -> Lines:
    lines = [
        Text.assemble(clean(path), (f"  {'not there' if files is None else counted(files, 'file')}", MUTED))
        for path, files in checkup.folders.items()
    ]
    settings = Text.assemble(("settings: ", MUTED), checkup.settings_path)
    settings.append("" if checkup.has_settings else "  not there", MUTED)
    history = Text.assemble(("history: ", MUTED), clean(checkup.history_path or "not used"))
    if checkup.history_unsaved:
        history.append(f"  not updated: {clean(checkup.history_unsaved)}", DANGER)
    return [*lines, settings, history, Text.assemble(("saved progress: ", MUTED), checkup.cache_folder)]


def _found(checkup: Checkup, width: int) -> Lines:
    by_product = defaultdict(list)
    for session in checkup.past.sessions:
        if session.has_calls:
            by_product[session.dialect.product].append(session)
    lines = []
    for product, sessions in sorted(by_product.items()):
        infos = [info for session in sessions for info in session.infos]
        files = {info.path for session in sessions if session.has_transcript for info in session.infos}
        calls = sum(summary.spend.calls for session in sessions for summary in session.summaries)
        counts = (
            f": {counted(len(sessions), 'session')}, {counted(len(files), 'file')}, {counted(calls, 'call')}"
        )
        if gone := sum(not session.has_transcript for session in sessions):
            counts += f"; {gone:,} in the history only"
        versions = sorted({clean(version) for info in infos for version in info.versions}, key=_version_order)
        if len(versions) > _VERSIONS_SHOWN:
            versions[1 : 2 - _VERSIONS_SHOWN] = [f"{len(versions) - _VERSIONS_SHOWN + 1} others"]
        lines += wrap(Text.assemble((product, "bold"), counts), width)
        lines += wrap(Text(f"versions {', '.join(versions) or 'not recorded'}", MUTED), width, indent=2)
    if checkup.has_forgotten:
        lines.append(Text("Sessions that you had ctxwatch forget are left out.", MUTED))
    return lines or [Text("No calls in any transcript. `ctxwatch demo` shows the monitor on invented ones.")]


def _not_read(checkup: Checkup) -> Lines:
    infos = checkup.past.infos
    damaged = sorted((info for info in infos if info.skipped_lines), key=lambda info: -info.skipped_lines)
    lines = [Text(problem, DANGER) for problem in checkup.past.problems if "ctxwatch doctor" not in problem]
    lines += map(_damaged, checkup.damaged)
    lines += [
        Text(
            f"Kept for a newer ctxwatch: {counted(count, 'session')} of {clean(agent)} in the history",
            WARNING,
        )
        for agent, count in sorted(checkup.unknown_agents.items())
    ]
    lines += [Text(clean(f"{path}: {why}"), WARNING) for path, why in sorted(checkup.passed_over.items())]
    lines += [
        Text.assemble((f"{phrases.skipped(info.skipped_lines)} in ", WARNING), clean(info.path))
        for info in damaged[:_FILES_SHOWN]
    ]
    if rest := damaged[_FILES_SHOWN:]:
        count = sum(info.skipped_lines for info in rest)
        lines.append(Text(f"{phrases.skipped(count)} in {counted(len(rest), 'more file')}", WARNING))
    lines += [
        Text.assemble(
            (
                f"{counted(info.future_lines, 'line')} stamped in the future, so of unknown time, in ",
                WARNING,
            ),
            clean(info.path),
        )
        for info in infos
        if info.future_lines
    ]
    return lines or [Text("No lines skipped, and every file could be read.", "green")]


def _damaged(ledger: DamagedLedger) -> Text:
    name, info = clean(ledger.key), ledger.info
    if info:
        name += f" ({clean(info.title) or 'no title'}, {local_time(info.last_at, '%Y-%m-%d')})"
    if ledger.is_mended:
        return Text(f"Was damaged in the history, and is stored again from its transcript: {name}", WARNING)
    return Text(f"Damaged in the history: {name}", DANGER)


def _status_line(problem: str | None) -> Lines:
    return [Text(clean(problem), WARNING) if problem else Text("Set up.", "green")]


def _harmful_limit(limit: HarmfulLimit, width: int) -> Lines:
    setting = limit.setting
    place = [Text(f"  {clean(setting.path)}"), Text(f"  {clean(' > '.join(setting.keys))}")]
    if limit.can_undo:
        remedy = [*wrap("To mend it, run:", width), Text("  ctxwatch tune --undo --lever threshold")]
    else:
        remedy = wrap("To mend it, remove that key.", width)
    found = wrap(Text(f"{limit.product}: {setting.cost}", WARNING), width)
    again = "To compact early again, run this. If it knows no harmless setting, it says so before it asks:"
    return [*found, *place, *remedy, *wrap(again, width), Text("  ctxwatch tune --apply")]


def _stray_copies(paths: tuple[str, ...], width: int) -> Lines:
    if not paths:
        return []
    found = "These backups or drafts hold any keys that your settings did, and a .gitignore may miss them:"
    remedy = (
        "ctxwatch leaves them to you to delete. Only a change made by 0.2.0 needs its backup, "
        "for its receipt and for `setup --undo`."
    )
    return [
        *wrap(Text(found, WARNING), width),
        *(Text(f"  {clean(path)}") for path in paths),
        *wrap(remedy, width),
    ]


def _prices(checkup: Checkup, width: int) -> Lines:
    age = checkup.prices_age_days
    source = f"{checkup.prices_source}, corrected"
    lines = wrap(f"The table is from {checkup.prices_date}, {counted(age, 'day')} old ({source}).", width)
    if age > _STALE_PRICES_DAYS:
        lines += wrap(
            Text("Prices may have changed since. Update ctxwatch, or set your own.", WARNING), width
        )
    unpriced: Counter[str] = Counter()
    for session in checkup.past.sessions:
        for slice_, _ in session.slices():
            unpriced[clean(slice_.model)] += slice_.spend.calls - slice_.spend.priced_calls
    for model in checkup.past.client_priced_models:
        lines += wrap(
            Text(f"{model} is not in the table, and is priced from the client's own totals.", WARNING), width
        )
    if not +unpriced:
        return [*lines, Text("Every model found has a price.", "green")]
    for model in sorted(+unpriced):
        if checkup.book.find(model):
            on_tier = counted(unpriced.pop(model), "call")
            lines += wrap(Text(f"No price for {model} on the service tier of {on_tier}.", WARNING), width)
            lines += [*map(Text, phrases.tier_snippet(model)), Text()]
    if not +unpriced:
        return lines[:-1]
    for model, calls in (+unpriced).most_common():
        lines += wrap(Text(f"No price for {model} ({counted(calls, 'call')}).", WARNING), width)
    lines += wrap(
        "Paste this into the settings file and fill in the rates, or name a priced twin under [aliases]:",
        width,
    )
    return lines + [Text(line) for model in sorted(+unpriced) for line in ("", *phrases.price_snippet(model))]


def _audits(audits: tuple[ModelAudit, ...], width: int) -> Lines:
    if not audits:
        return wrap(Text("Nothing to compare: no session has the client's totals in it.", MUTED), width)
    rows = [titles("model", "client", "ctxwatch", "gap", "unseen", "")]
    for audit in audits:
        gap = (
            f"{audit.our_usd / audit.client_usd - 1:+z.1%}"
            if audit.our_usd is not None and audit.client_usd
            else ""
        )
        ours = "?" if audit.our_usd is None else f"${audit.our_usd:,.4f}"
        agreement = _agreement(audit.agreement)
        rows.append(
            [audit.model, f"${audit.client_usd:,.4f}", ours, gap, f"${audit.unseen_usd:,.4f}", agreement]
        )
    note = (
        "Unseen is the tokens that the client counted and no transcript shows, such as "
        f"those for titles, at our prices. A price agrees if that brings the gap within {percent(TOLERANCE)}."
    )
    alarms = [
        line
        for audit in audits
        if audit.agreement == "differs"
        for line in wrap(
            Text(
                f"The price table and the client disagree on {audit.model}, by over {percent(TOLERANCE)}.",
                DANGER,
            ),
            width,
        )
    ]
    return alarms + table(rows, width, "<>>>><") + wrap(Text(note, MUTED), width)


def _agreement(agreement: Agreement) -> Text:
    match agreement:
        case "agrees":
            return Text("price agrees", "green")
        case "differs":
            return Text("check the price", DANGER)
        case "unpriced":
            return Text("no price", WARNING)
        case _:
            assert_never(agreement)


def _version_order(version: str) -> list[tuple[int, str]]:
    return [(len(part), part) for part in version.split(".")]
