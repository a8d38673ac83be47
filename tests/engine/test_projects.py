import shutil

import pytest

from ctxwatch.ledger.ledger import Heading
from ctxwatch.ledger.projects import project_names
from ctxwatch.system.repositories import repository_of


@pytest.fixture
def repository(tmp_path):
    (tmp_path / "src/app/.git").mkdir(parents=True)
    return tmp_path / "src/app"


@pytest.mark.parametrize(
    "cwd",
    ["/gone/app/.claude/worktrees/3", "/gone/app/.worktrees/fix/deep", "C:\\app\\.claude\\worktrees\\1"],
)
def test_a_deleted_worktree_is_known_by_its_path(claude, cwd):
    assert claude(cwd=cwd).call().seen().project == "app"


def test_a_folder_inside_a_repository_belongs_to_it(claude, repository):
    assert claude(cwd=str(repository / "web/src")).call().seen().project == "app"


@pytest.mark.parametrize("target", ["{repository}/.git/worktrees/1\n", "../src/app/.git/worktrees/1\r\n"])
def test_a_worktree_elsewhere_stays_with_its_repository_once_deleted(
    claude, repository, tmp_path, report, home, target
):
    (worktree := tmp_path / "1").mkdir()
    (worktree / ".git").write_text(f"gitdir: {target.format(repository=repository)}")
    claude(cwd=str(worktree)).call()
    report()
    for folder in (worktree, home / "cache"):
        shutil.rmtree(folder)
    repository_of.cache_clear()
    assert [row["name"] for row in report()["by_project"]] == ["app"]


def test_a_submodule_and_a_folder_under_a_versioned_home_stand_alone(repository, home):
    (module := repository / "lib").mkdir()
    (module / ".git").write_text("gitdir: ../.git/modules/lib")
    (home / ".git").mkdir()
    assert (repository_of(str(module)), repository_of(str(home / "notes"))) == (str(module), "")


def test_folders_that_share_a_name_stay_apart():
    roots = ["/a/shop/api", "/b/shop/api", "/a/blog/api", "/a/web", "/api", ""]
    names = project_names(Heading("claude", "id", cwd=root) for root in roots)
    assert list(names.values()) == ["a/shop/api", "b/shop/api", "blog/api", "web", "/api", ""]
