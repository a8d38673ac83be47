import json

import pytest
from pytest import approx

from tests.builders import START, agreed_costs


def close(writer, usd, unknown=False):
    used = {"costUSD": usd, "cacheCreationInputTokens": 100_000, "outputTokens": 1_000}
    return writer.line("cost-state", modelUsage={f"{writer.model}[1m]": used}, hasUnknownModelCost=unknown)


@pytest.fixture
def closed(claude):
    return close(claude("closed", model="claude-new-9").call(100_000, output=1_000), 0.91)


def test_a_new_model_takes_its_price_from_the_clients_total(closed, claude, run):
    still_open = claude("open", model="claude-new-9").call(200_000)
    assert agreed_costs(run) == approx({closed.id: 0.91, still_open.id: 200_000 * 1.25 * 7e-6})
    session = closed.seen()
    assert (session.client_priced_models, session.unpriced_models) == (("claude-new-9",), ())
    assert "claude-new-9 is not in the table, and is priced from the client's" in run("doctor").out


def test_even_from_a_session_that_only_the_history_has(closed, claude, run):
    run("report")
    closed.path.unlink()
    claude("open", model="claude-new-9", at=START + 9_000).call(100_000)
    assert json.loads(run("--json", "--all").out)["cost_usd"] == approx(0.875)


@pytest.mark.parametrize(("usd", "unknown"), [(0.91, True), (0.91, None), (0, False)])
def test_but_not_from_the_clients_guess(claude, usd, unknown):
    assert close(claude(model="claude-new-9").call(100_000), usd, unknown).seen().cost_usd is None


def test_nor_over_a_price_that_is_known(claude):
    assert close(claude().call(100_000), 9).seen().cost_usd == approx(0.375)


@pytest.mark.parametrize(("factor", "is_named"), [(1.025, False), (1.04, True), (0.96, True)])
def test_doctor_names_a_model_on_which_the_client_differs_by_over_3_percent(claude, run, factor, is_named):
    close(claude().call(100_000, output=1_000), 0.39 * factor)
    assert ("disagree on claude-sonnet-4-6" in run("doctor").out) == is_named
