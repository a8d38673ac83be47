import errno
import json
import os
import stat
import time
from pathlib import Path

import pytest

from ctxwatch.agents.claude.decoder import ClaudeDecoder
from ctxwatch.engine import engine as engine_module
from ctxwatch.engine import library
from ctxwatch.system import store as store_module
from ctxwatch.system.store import Store
from tests.builders import START, engine_on, snapshot_of
from tests.mutation import busy_claude


@pytest.fixture
def writer(claude):
    return busy_claude(claude().calls(300))


@pytest.fixture
def lines_decoded(monkeypatch):
    lines, feed = [], ClaudeDecoder.feed
    monkeypatch.setattr(
        ClaudeDecoder, "feed", lambda self, line, until: lines.append(line) or feed(self, line, until)
    )
    return lines


@pytest.fixture
def figures(run):
    """From both kinds of saved work: the monitor's and the report's."""

    def compute(*flags):
        printed = (run(*command, "--all", "--json", *flags).out for command in ([], ["report"]))
        return [json.loads(document) | {"at": None} for document in printed]

    return compute


@pytest.fixture
def figures_afresh(figures, monkeypatch, tmp_path_factory):
    def compute(*flags):
        with monkeypatch.context() as patch:
            patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
            return figures(*flags)

    return compute


def saved_files():
    return sorted(Path(Store().folder).iterdir())


def test_a_second_run_decodes_nothing_and_says_the_same(writer, figures, lines_decoded):
    first = figures()
    lines_decoded.clear()
    assert (figures(), lines_decoded) == (first, [])


def test_it_is_private_to_the_user(writer, figures):
    figures()
    modes = {stat.S_IMODE(path.stat().st_mode) for path in saved_files()}
    assert (modes, stat.S_IMODE(os.stat(Store().folder).st_mode)) == ({0o600}, 0o700)


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:-9] + b"\1" * 9])
def test_damage_is_ignored(writer, figures, damage):
    first = figures()
    for path in saved_files():
        path.write_bytes(damage(path.read_bytes()))
    assert figures() == first


def test_another_versions_is_ignored(monkeypatch):
    Store().save("kind", "key", 5)
    assert Store().load("kind", "key", int) == 5
    monkeypatch.setattr(store_module, "_build", lambda: 1)
    assert Store().load("kind", "key", int) is None


@pytest.mark.parametrize("flags", [["--floor", "9k"], ["--as", "gpt-5.4"], ["--pain", "5"]])
def test_other_options(writer, figures, figures_afresh, flags):
    figures()
    assert figures(*flags) == figures_afresh(*flags)


def test_a_change_of_prices_or_of_the_file(writer, figures, figures_afresh, configure):
    results = [figures()]
    for change in (
        lambda: configure("[prices.claude-sonnet-4-6]\ninput = 9\nread = 1\noutput = 2"),
        writer.call,
        lambda: os.truncate(writer.path, 9_000),
    ):
        change()
        results.append(figures())
        assert results[-1] == figures_afresh() != results[-2]


def test_a_full_disk_only_costs_time(writer, figures, figures_afresh, monkeypatch):
    expected = figures_afresh()

    def no_space(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "replace", no_space)
    assert (figures(), saved_files()) == (expected, [])


def test_a_cache_folder_that_cannot_be_made_only_costs_time(writer, figures, figures_afresh, home):
    (home / "cache").touch()
    assert figures() == figures_afresh()


def test_a_long_first_read_is_saved_part_way(writer, lines_decoded, monkeypatch):
    monkeypatch.setattr(engine_module, "SLICE_SECONDS", 0)
    monkeypatch.setattr(engine_module, "SAVE_EVERY_BYTES", 1 << 12)
    monkeypatch.setattr(library, "_SLICE_BYTES", 1 << 18)
    while engine_on(store=Store()).poll(START).loading:  # each is dropped without a chance to save
        assert len(lines_decoded) == len(set(lines_decoded))
    assert snapshot_of(engine_on(store=Store()), writer.at).sessions == (writer.seen(),)


def test_pruning_drops_the_old_the_abandoned_and_the_excess(monkeypatch):
    monkeypatch.setattr(store_module, "MAX_BYTES", 250)
    folder = Path(Store().folder)
    folder.mkdir(parents=True)
    for name, days, size in [
        ("new", 1, 100),
        ("older", 2, 100),
        ("over", 3, 100),
        ("stale", 31, 1),
        ("a.tmp", 1, 1),
    ]:
        (folder / name).write_bytes(b"x" * size)
        os.utime(folder / name, (time.time() - days * 86_400,) * 2)
    Store().prune()
    assert [path.name for path in saved_files() if path.suffix != ".pruned"] == ["new", "older"]
