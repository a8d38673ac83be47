"""Tests of the details' sections, and of the formats and tables that they use."""

from typing import get_args

import pytest

from ctxwatch import figures
from ctxwatch.monitor.text.details import details_body, details_top
from ctxwatch.monitor.text.entries import SessionEntry
from ctxwatch.monitor.text.explanations import heavy_items
from ctxwatch.monitor.text.plots import per_call_plot
from ctxwatch.render.lines import ZONE_STYLES
from ctxwatch.render.phrases import remedy
from ctxwatch.snapshot import Cause, Zone


def plain(lines):
    return "\n".join(line.plain for line in lines)


@pytest.mark.parametrize("width", [40, 57, 140])
def test_the_details_hold_every_section(claude, width):
    writer = claude().calls(6).use("Bash", "x" * 25_000, command="cat log").call(7_000)
    writer.subagent("a").prompt("explore").call().call(read=0, effort="x")
    session = writer.wake(after=600).call(read=0).seen()
    lines = details_top(SessionEntry(session, 1), width, writer.at) + details_body(session, width, 8, 0.25)
    assert max(line.cell_len for line in lines) <= width
    wanted = [
        "valley",
        "per call",
        "compacts at 167k",
        "effective",
        "/rewind",
        "in a fresh one",
        "idle 10m",
        "explore",
    ]
    assert [text for text in [*wanted, "BASH_MAX_OUTPUT_LENGTH"] if text not in plain(lines)] == []


def test_the_per_call_axis_says_when_a_spike_is_cut_off(claude):
    def top_label(writer):
        return per_call_plot(writer.seen().curve, (60, 8))[1].plain.partition("┤")[0]

    assert top_label(claude("missed").calls(40).call(read=0)).endswith("+")
    assert top_label(claude("single").call())[-1].isdigit()


def test_heavy_items_line_up_whatever_their_counts(claude):
    writer = claude().calls(6)
    for name in ["many"] * 10 + ["few"] * 2 + ["one"]:
        writer.use("Bash", "x" * 4_000, command=name)
    rows = [line.plain for line in heavy_items(writer.call(1_000).seen(), 60)[1:]]
    assert len(rows) == 3
    assert len({row.index("$ ") for row in rows}) == 1


@pytest.mark.parametrize(
    ("amount", "shown"),
    [
        (None, "$?"),
        (0, "$0.00"),
        (0.0001, "<$0.001"),
        (0.004, "$0.004"),
        (0.0096, "$0.01"),
        (1234.5, "$1,234"),
    ],
)
def test_a_small_or_unknown_amount_is_never_shown_as_zero(amount, shown):
    assert figures.usd(amount) == shown


def test_every_zone_has_a_style():
    assert set(ZONE_STYLES) == set(get_args(Zone))


@pytest.mark.parametrize("cause", get_args(Cause))
def test_every_cause_of_a_miss_has_a_remedy(cause):
    assert remedy(cause, "prompt").endswith(".")
