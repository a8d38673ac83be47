"""An appended call revisits nothing that is already there, and gives the figures of a fresh start."""

from random import Random

import pytest
from msgspec import to_builtins
from pytest import approx

from ctxwatch.agents.opencode.database import Database
from ctxwatch.economics.subagents import SubagentTotals
from ctxwatch.engine import engine as engine_module
from ctxwatch.engine import index, ledgers
from ctxwatch.engine.feed import Feed
from ctxwatch.engine.reader import Reader
from ctxwatch.ledger.overlaps import Overlaps
from ctxwatch.store.cache import Cache
from ctxwatch.store.history import History
from ctxwatch.store.store import Store
from ctxwatch.system.folders import cache_folder, history_path
from tests.agents.writers import OpenCode
from tests.builders import engine_on, look, snapshot_of


@pytest.fixture(autouse=True)
def only_hints(monkeypatch):
    monkeypatch.setattr(engine_module, "_SWEEP_SECONDS", 1e9)
    monkeypatch.setattr(engine_module, "_RESCAN_SECONDS", (1e9, 1e9))


def after_hint(engine, writer, now=None):
    engine.hint([str(writer.path)])
    return Feed(engine, clock=lambda: now or writer.at).snapshot()


@pytest.fixture
def count(monkeypatch):
    def calls_of(owner, name):
        calls, function = [], getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or function(*given))
        return calls

    return calls_of


def test_a_call_touches_no_other_ledger(claude, count):
    writer = claude().calls(100).fork().calls(2)
    subagents = [writer.subagent(str(number)).call() for number in range(60)]
    with Store(Cache(cache_folder()), History(history_path())) as store:
        engine = engine_on(store=store)
        snapshot_of(engine, writer.at)
        engine.save()
        snapshot_of(engine, writer.at)
        spied = (Reader, "advance"), (SubagentTotals, "of"), (index, "families"), (Overlaps, "_compare")
        calls = [count(*spy) for spy in (*spied, (ledgers, "copies_in"), (History, "ledger"))]
        after_hint(engine, writer.call())
        shown = after_hint(engine, subagents[30].call())
    assert list(map(len, calls)) == [2, 1, 0, 0, 0, 0]
    assert shown.cost_usd == approx(look().cost_usd)


def test_a_database_is_listed_whole_only_once_a_minute(home, count):
    writers = [OpenCode(home, str(number)).calls(2) for number in range(20)]
    engine, last = engine_on(), writers[-1]
    snapshot_of(engine, last.at)
    listings = count(Database, "sessions")
    assert max(session.calls for session in after_hint(engine, last.call(after=1)).sessions) == 3
    assert all(only is not None and len(only) < 10 for *_, only in listings)
    for writer in writers:
        writer.title("Renamed")
    assert {session.title for session in after_hint(engine, last, last.at + 61).sessions} == {"Renamed"}


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return list(map(rounded, value))
    return round(value, 6) + 0 if isinstance(value, float) else value


@pytest.mark.parametrize("seed", range(5))
def test_any_growth_gives_the_figures_of_a_fresh_start(claude, seed):
    dice, mains, engine = Random(seed), [claude().calls(3)], engine_on()
    writers = list(mains)
    for number in range(40):
        writer, parent = dice.choice(writers), dice.choice(mains)
        match dice.randrange(8):
            case 0:
                mains.append(writer := parent.fork(f"fork {number}"))
                writers.append(writer)
            case 1:
                writers.append(writer := parent.subagent(str(number)).call())
            case 2:
                writer.compact().call()
            case 3:
                writer.wake(dice.choice([60, 900])).call()
            case _:
                writer.calls(dice.choice([1, 1, 70]), 3_000, after=dice.choice([10, 400]))
        now = max(writer.at for writer in writers) + 100 * number + 9e5
        followed, fresh = after_hint(engine, writer, now), look(now=now)
        assert rounded(to_builtins(followed.sessions)) == rounded(to_builtins(fresh.sessions))
