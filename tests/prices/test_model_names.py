"""`--as` and the setting `as` take a model by any name that ctxwatch prints for it."""

import json

import pytest

from ctxwatch.figures import model_name
from ctxwatch.prices.book import PriceBook, bundled_table
from ctxwatch.prices.names import canonical, undated
from ctxwatch.settings.settings import model_meant

RATES = "input = 1\nread = 0.1\noutput = 5\n"


@pytest.mark.parametrize("spelling", ["{}", "{}-20260101", "{}@20260101", "gateway/{}", "{}[1m]"])
def test_every_printed_name_of_every_listed_model_means_its_price(spelling):
    book, table = PriceBook(), bundled_table()
    for model in map(spelling.format, [*table.models, *table.aliases]):
        assert book.find(model)
        for printed in (
            model,
            model_name(model),
            undated(model),
            canonical(model),
            model_name(undated(model)),
        ):
            assert book.find(model_meant(book, printed, "as")) == book.find(model), printed


@pytest.mark.parametrize(
    "model",
    [
        "global.anthropic.claude-opus-4-5-20251101-v1:0",
        "anthropic/claude-opus-4.6-fast",
        "claude-opus-4-5-thinking",
        "claude-3-5-haiku-latest",
    ],
)
def test_a_gateways_name_as_printed_means_its_price(model):
    book = PriceBook()
    assert book.find(model_meant(book, model_name(model), "as")) == book.find(model) is not None


@pytest.mark.parametrize("typed", ["opus-5-6", "OPUS-5-6", " opus 5 6 ", "Opus 5.6"])
def test_a_short_name_gives_the_report_of_the_full_one(claude, report, configure, typed):
    claude().calls(5)
    full = report("--all", "--as", "claude-opus-5-6")["comparison"]
    assert full["cost_usd"] != full["actual_cost_usd"]
    assert report("--all", "--as", typed)["comparison"] == full
    configure(f'as = "{typed}"')
    assert report()["comparison"] == full


@pytest.mark.parametrize(
    "name", ["proxy/House-1.5", "proxy/house-20260101", "house-20260101", "team-claude-large"]
)
def test_the_users_own_models_go_by_their_printed_names(claude, run, configure, name):
    claude().calls(2)
    for settings in (f'[prices."{name}"]\n{RATES}', f'[aliases]\n"{name}" = "gpt-5.4"'):
        configure(settings)
        costs = {
            json.loads(run("--all", "--json", "--as", typed).out)["cost_usd"]
            for typed in (name, model_name(name), undated(name))
        }
        assert len(costs) == 1


def test_a_name_for_two_prices_lists_both(run, configure):
    configure(f'[prices."proxy/claude-opus-5-6"]\n{RATES}')
    status, _, err = run("report", "--as", "opus-5-6")
    assert status == 2
    assert "could be claude-opus-5-6 or proxy/claude-opus-5-6" in err
    assert run("report", "--as", "claude-opus-5-6").status == 0


def test_two_names_for_one_price_are_no_trouble(run, configure):
    configure('[aliases]\n"proxy/claude-opus-5-6" = "claude-opus-5-6"')
    assert json.loads(run("--json", "--as", "opus-5-6").out)["priced_as"] == "claude-opus-5-6"


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("opus", "did you mean claude-opus-5-6 or claude-opus-5-5"),
        ("opus-56", "did you mean claude-opus-5-6?"),
        ("sonet-4-6", "did you mean claude-sonnet-4-6?"),
        ("opus-9", "did you mean claude-opus-"),
        ("zzz", "under [prices]"),
        ("", "under [prices]"),
    ],
)
def test_an_unknown_name_gets_a_suggestion(run, typed, hint):
    status, out, err = run("report", "--as", typed)
    assert (status, out) == (2, "")
    assert hint in err


def test_a_short_name_in_a_transcript_stays_unpriced(claude, report):
    claude(model="opus-5-6").calls(3)
    assert report("--all", "--as", "opus-5-6")["comparison"]["actual_cost_usd"] in (None, 0)
    assert list(report()["unpriced_models"]) == ["opus-5-6"]
