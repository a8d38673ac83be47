"""The sections that the brief report and the full one share."""

from collections.abc import Mapping, Sequence
from math import ceil

from rich.text import Text

from ctxwatch.figures import at_least, counted, percent, period, usd
from ctxwatch.guard.text.holds import saved_by_holds
from ctxwatch.render import phrases, plans
from ctxwatch.render.lines import ACCENT, MUTED, WARNING, Lines, clipped, table, titles, wrap
from ctxwatch.report.logic.extras import ReportExtras
from ctxwatch.report.logic.tables import Report
from ctxwatch.safe_text import clean, shorten
from ctxwatch.why.text.findings import finding_lines

SAVINGS, SESSIONS = "Largest savings (estimates)", "Costliest sessions"
_LONGEST_TITLE = 160


def title(report: Report, extras: ReportExtras, covered: Sequence[str], width: int) -> Lines:
    """Draw the total, and how much of each subscription plan is used. `covered` names any filters."""
    priced_as = f" as {report.comparison.model}" if report.comparison else ""
    counts = counted(len(report.sessions), "session"), counted(report.totals.calls, "call")
    facts = " · ".join(["", *counts, period(report.tuning.since)])
    cost = at_least(report.totals.cost_usd, report.unpriced_models)
    texts = [Text(f"Covers: {' · '.join(covered)}")] if covered else []
    texts.append(
        Text.assemble((" ctxwatch ", f"bold reverse {ACCENT}"), " ", (cost + priced_as, "bold"), facts)
    )
    if extras.plans:
        uses = (f"{plan.agent} {plans.use(plan, extras.at)[0]}" for plan in extras.plans)
        texts.append(
            Text(clean(f"Plan: {'; '.join(uses)}"), WARNING if plans.in_trouble(extras.plans) else "")
        )
    return [
        line for text in texts for line in clipped(wrap(text, width), ceil(_LONGEST_TITLE / width), width)
    ]


def guard_lines(extras: ReportExtras, width: int) -> Lines:
    held = sum(follow_up.intervention.kind == "held" for follow_up in extras.guard)
    stopped = len(extras.guard) - held
    acts = [f"stopped {counted(stopped, 'run')}"] if stopped else []
    if held:
        acts.append(f"held {counted(held, 'prompt')}")
    said = f"The guard {' and '.join(acts)}. {saved_by_holds(extras.guard)}".rstrip()
    return wrap(Text(said, "bold"), width) if acts else []


def why_section(report: Report, extras: ReportExtras, width: int, count: int) -> tuple[str, Lines]:
    """Return the title and lines of the top findings of `why`. The title says which sessions they cover."""
    why = extras.why
    if not (why.findings and count):
        return "", []
    command = report.tuning.scope.command("why")
    command = f"`{command}`" if len(command) <= width - 30 else "`ctxwatch why`, on the same calls,"
    if why.whole.sessions == len(report.sessions):
        name, hint = "Why it cost that much", f"{command} has the turns and files."
    else:
        which = "session" if why.whole.sessions == 1 else f"{why.whole.sessions:,} sessions"
        name, hint = (
            f"Why the costliest {which} cost {usd(why.whole.cost_usd)}",
            f"{command} covers every session.",
        )
    return name, finding_lines(why, width, count) + wrap(Text(hint, MUTED), width)


def sessions(report: Report, width: int, ids: Mapping[str, str], count: int) -> Lines:
    if len(report.sessions) < 2:
        return []
    rows = [titles("id", "session", "calls", "cost", "share")]
    for row in report.sessions[:count]:
        label = Text.assemble((f"{row.project} " if row.project else "", MUTED), row.title)
        part = share(row.cost_usd, report.totals.cost_usd)
        rows.append([Text(ids.get(row.id, row.id), ACCENT), label, f"{row.calls:,}", usd(row.cost_usd), part])
    hint = "`ctxwatch why ID` explains one, and `ctxwatch replay ID` plays it."
    if report.tuning.scope.paths:  # an id is looked for only in the agents' own folders and the history
        hint = "`ctxwatch why FILE` explains one. --json gives their files."
    return table(rows, width, "<<>>>", flexible=1) + wrap(Text(hint, MUTED), width)


def caveats(report: Report, width: int) -> Lines:
    warnings = []
    if report.unpriced_models:
        warnings.append(f"Left out, with no price: {_few(report.unpriced_models)}. See `ctxwatch doctor`.")
    warnings += phrases.left_out(report.skipped_lines, report.forgotten_in_use)
    lines = [line for warning in warnings for line in wrap(Text(warning, WARNING), width)]
    client_priced = [_few(report.client_priced_models)] if report.client_priced_models else []
    notes = [phrases.API_PRICES, *phrases.cost_notes(report.totals.cost_is_lower_bound, client_priced)]
    return lines + wrap(Text(" ".join(notes), MUTED), width)


def bar_width(width: int) -> int:
    """Return the width of the bars, which shrink before the names do."""
    return max(0, min(20, width - 52))


def share(part: float | None, whole: float | None) -> str:
    return percent(part / whole) if part is not None and whole else ""


def _few(models: Sequence[str]) -> str:
    more = f" and {len(models) - 3:,} more" if len(models) > 3 else ""
    return ", ".join(shorten(model, 36) for model in models[:3]) + more
