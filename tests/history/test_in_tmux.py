"""The browser in a real terminal."""

from tests.monitor import test_in_tmux

pytestmark, tmux = test_in_tmux.pytestmark, test_in_tmux.tmux


def test_keys_typed_at_once_keep_their_order(week, tmux):
    tmux.start("history", "--all")
    tmux.shows("▸compiler")
    tmux.press("-l", "/web")
    assert "compiler" not in tmux.shows("▸web")
    tmux.press("Enter", "q")
    tmux.shows("restored, exit 0")


def test_a_filter_that_matches_nothing_says_what_exists(week, tmux):
    tmux.start("history", "--agent", "vim")
    assert "There are: claude, codex" in tmux.shows("restored, exit 2")


def test_a_pair_is_printed_since_the_browser_shows_one_grouping(week, tmux):
    tmux.start("history", "--all", "--by", "project,branch")
    assert "  Fix/Lexer" in tmux.shows("restored, exit 0")
