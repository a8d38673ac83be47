"""`ctxwatch why [ID | PATH...]`: explains the bill of some sessions, as a page, JSON or folded stacks."""

import shutil
import sys

from msgspec.structs import replace

from ctxwatch.commands.options import Options
from ctxwatch.commands.reading import progress_meter
from ctxwatch.commands.selected import covered_words, nothing_found, selected
from ctxwatch.past.grouping import parts_of
from ctxwatch.past.lookup import short_ids
from ctxwatch.render.phrases import left_out
from ctxwatch.why.logic.why import Why
from ctxwatch.why.profiler import Profiler

_WIDEST = 100
_TALLEST, _IN_A_PIPE = 50, 40  # lines
_SLOW_FROM_SESSIONS = 50


def run(options: Options) -> int:
    with selected(options, options.settings(), profiles=list) as (past, query), progress_meter() as show:
        is_slow = len(past.sessions) >= _SLOW_FROM_SESSIONS
        profiler = Profiler(query, lambda share: show(f"profiling {share:4.0%}" if is_slow else ""))
        why = profiler.why(parts_of(past.sessions), past.since or 0.0, options.until)
        ids = query.session_ids()
    if options.json:
        from ctxwatch.render.json_output import dump
        from ctxwatch.why.text.json_output import why_json

        lacks = {"skipped_lines": past.skipped_lines, "forgotten_in_use": past.forgotten_in_use}
        print(dump(why_json(why) | {"priced_as": past.priced_as} | lacks))
    elif not why.whole.calls:
        print(nothing_found(past, options, "why"), file=sys.stderr if options.folded else sys.stdout)
    elif not why.whole.cost_usd:
        from ctxwatch.why.text.common import no_bill

        print(no_bill(why), file=sys.stderr if options.folded else sys.stdout)
    elif options.folded:
        from ctxwatch.why.text.json_output import folded_stacks

        sys.stdout.writelines(f"{line}\n" for line in folded_stacks(why.parts))
    else:
        covered = covered_words(past, replace(options, ids=()))  # the title names the sessions
        covered = [word for word in covered if not (why.title and word == "all time")]
        if past.priced_as:
            covered.append(f"as {past.priced_as}")
        _print_page(why, covered, short_ids(ids))
    if options.json or why.whole.calls:  # "nothing found" says it too
        for note in left_out(past.new_skipped_lines, past.forgotten_in_use):
            print(f"ctxwatch: {note}", file=sys.stderr)
    return 0


def _print_page(why: Why, covered: list[str], ids: dict[str, str]) -> None:
    from ctxwatch.commands.output import print_lines, terminal_width
    from ctxwatch.why.text.page import why_page

    rows = shutil.get_terminal_size((80, _IN_A_PIPE + 1)).lines - 1  # the prompt takes one
    print_lines(why_page(why, covered, ids, terminal_width(most=_WIDEST), min(rows, _TALLEST)))
