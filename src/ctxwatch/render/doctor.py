"""The doctor's findings."""

from collections import Counter, defaultdict

from rich.text import Text

from ctxwatch.history.audit import TOLERANCE, ModelAudit
from ctxwatch.history.checkup import Checkup
from ctxwatch.render import phrases
from ctxwatch.render.figures import counted, percent
from ctxwatch.render.lines import DANGER, MUTED, WARNING, Lines, heading, table, titles, wrap
from ctxwatch.text import clean

_STALE_PRICES_DAYS = 90
_FILES_SHOWN = 10
_VERSIONS_SHOWN = 12
_VERDICTS = {
    "agrees": ("agrees", "green"),
    "differs": ("check the price", DANGER),
    "unpriced": ("no price", WARNING),
}


def doctor_page(checkup: Checkup, width: int) -> Lines:
    """Paths are never cut or wrapped, so that they can be copied."""
    sections = (
        ("Folders searched", _folders(checkup)),
        ("Found", _found(checkup, width)),
        ("Not read", _not_read(checkup)),
        ("Prices", _prices(checkup, width)),
        ("Against the client's own totals", _audits(checkup.audits, width)),
    )
    return [line for title, body in sections for line in (*heading(title, width), *body)][1:]


def _folders(checkup: Checkup) -> Lines:
    lines = [
        Text.assemble(
            folder.path, (f"  {counted(folder.files, 'file') if folder.exists else 'not there'}", MUTED)
        )
        for folder in checkup.folders
    ]
    settings = Text.assemble(("settings: ", MUTED), checkup.settings_path)
    settings.append("" if checkup.has_settings else "  not there", MUTED)
    return [*lines, settings, Text.assemble(("saved progress: ", MUTED), checkup.cache_folder)]


def _found(checkup: Checkup, width: int) -> Lines:
    by_product = defaultdict(list)
    for account in checkup.history.accounts:
        if account.has_calls:
            by_product[account.dialect.product].append(account)
    lines = []
    for product, accounts in sorted(by_product.items()):
        files = [file for account in accounts for file in account.files]
        calls = sum(sums.calls for file in files for sums in file.tally.sums.values())
        counts = (
            f": {counted(len(accounts), 'session')}, {counted(len(files), 'file')}, {counted(calls, 'call')}"
        )
        versions = sorted({clean(v) for file in files for v in file.heading.versions}, key=_version_order)
        if len(versions) > _VERSIONS_SHOWN:
            versions[1 : 2 - _VERSIONS_SHOWN] = [f"{len(versions) - _VERSIONS_SHOWN + 1} others"]
        lines += wrap(Text.assemble((product, "bold"), counts), width)
        lines += wrap(Text(f"versions {', '.join(versions) or 'not recorded'}", MUTED), width, indent=2)
    return lines or [Text("No calls in any transcript. `ctxwatch demo` shows the monitor on invented ones.")]


def _not_read(checkup: Checkup) -> Lines:
    history = checkup.history
    damaged = sorted(
        (f for f in history.files if f.heading.skipped_lines), key=lambda f: -f.heading.skipped_lines
    )
    lines = [Text(problem, DANGER) for problem in history.problems]
    lines += [
        Text.assemble((f"{phrases.skipped(file.heading.skipped_lines)} in ", WARNING), clean(file.path))
        for file in damaged[:_FILES_SHOWN]
    ]
    if rest := damaged[_FILES_SHOWN:]:
        count = sum(file.heading.skipped_lines for file in rest)
        lines.append(Text(f"{phrases.skipped(count)} in {counted(len(rest), 'more file')}", WARNING))
    return lines or [Text("No lines skipped, and every file could be read.", "green")]


def _prices(checkup: Checkup, width: int) -> Lines:
    age = checkup.prices_age_days
    source = f"{checkup.prices_source}, corrected"
    lines = wrap(f"The table is from {checkup.prices_date}, {counted(age, 'day')} old ({source}).", width)
    if age > _STALE_PRICES_DAYS:
        lines += wrap(
            Text("Prices may have changed since. Update ctxwatch, or set your own.", WARNING), width
        )
    unpriced: Counter[str] = Counter()
    for account in checkup.history.accounts:
        for key, sums, _ in account.sums():
            unpriced[clean(key.model)] += sums.calls - sums.priced
    if not +unpriced:
        return [*lines, Text("Every model found has a price.", "green")]
    for model, calls in (+unpriced).most_common():
        lines += wrap(Text(f"No price for {model} ({counted(calls, 'call')}).", WARNING), width)
    lines += wrap(
        "Paste this into the settings file and fill in the rates, or name a priced twin under [aliases]:",
        width,
    )
    return lines + [Text(line) for model in sorted(+unpriced) for line in ("", *phrases.price_snippet(model))]


def _audits(audits: tuple[ModelAudit, ...], width: int) -> Lines:
    if not audits:
        return wrap(
            Text("Nothing to compare: no closed session has the client's totals in it.", MUTED), width
        )
    rows = [titles("model", "client", "ctxwatch", "gap", "unseen", "")]
    for one in audits:
        gap = (
            f"{one.our_usd / one.client_usd - 1:+z.1%}" if one.our_usd is not None and one.client_usd else ""
        )
        ours = "?" if one.our_usd is None else f"${one.our_usd:,.4f}"
        verdict = Text(*_VERDICTS[one.verdict])
        rows.append([one.model, f"${one.client_usd:,.4f}", ours, gap, f"${one.unseen_usd:,.4f}", verdict])
    note = (
        "Closed sessions only. Unseen is the tokens that the client counted and no transcript shows, such as "
        f"those for titles, at our prices. A price agrees if that brings the gap within {percent(TOLERANCE)}."
    )
    return table(rows, width, "<>>>><") + wrap(Text(note, MUTED), width)


def _version_order(version: str) -> list[tuple[int, str]]:
    return [(len(part), part) for part in version.split(".")]
