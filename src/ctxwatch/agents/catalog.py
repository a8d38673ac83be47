"""Lists the transcripts under the folders searched, without opening any."""

import os
import stat
from collections.abc import Sequence

from msgspec import Struct

from ctxwatch.agents.agent import Agent, Place, Root
from ctxwatch.agents.registry import AGENTS, locate, locate_named
from ctxwatch.agents.tail import Stamp
from ctxwatch.errors import UserError
from ctxwatch.text import clean


class Source(Struct, frozen=True, gc=False):
    path: str
    agent: Agent
    place: Place
    stamp: Stamp
    helper_only: bool

    @property
    def modified_at(self) -> float:
        return self.stamp.modified_ns / 1e9


class Catalog:
    def __init__(self, files: Sequence[str] = (), folders: Sequence[str] = ()) -> None:
        self.files = [os.path.abspath(path) for path in files]
        self.folders = list(dict.fromkeys(os.path.abspath(path) for path in folders))
        neighbours = (root for path in self.files for root in locate_named(path)[0].neighbours(path))
        self.roots = [*map(Root, self.folders), *dict.fromkeys(neighbours)]
        self.sources: dict[str, Source] = {}
        self.problems: dict[str, str] = {}  # why a folder could not be listed
        self.homes: set[tuple[Agent, str]] = set()

    @classmethod
    def of(cls, paths: Sequence[str], extra_folders: Sequence[str] = ()) -> "Catalog":
        """The paths given, which must be readable, or else the agents' own folders, which need not exist."""
        if not paths:
            defaults = [folder for agent in reversed(AGENTS.values()) for folder in agent.default_folders()]
            return cls(folders=[*defaults, *extra_folders])
        expanded = [os.path.expanduser(path) for path in paths]
        folders = [path for path in expanded if _is_readable_folder(path)]
        return cls([path for path in expanded if path not in folders], folders)

    @property
    def searched(self) -> tuple[str, ...]:
        return tuple(map(clean, [*self.files, *self.folders]))

    def problems_with(self, unreadable: dict[str, str]) -> tuple[str, ...]:
        """A line for each path that could not be listed, and each of these that could not be read."""
        return tuple(clean(f"{path}: {why}") for path, why in sorted((self.problems | unreadable).items()))

    def scan(self) -> None:
        self.sources, self.problems = {}, {}
        seen: set[tuple[int, int]] = set()  # by inode, so that links neither loop nor count twice
        for path in self.files:
            try:
                self._add(path, locate_named(path), os.stat(path), seen, helper_only=False)
            except OSError as error:
                self.problems[path] = error.strerror or str(error)
        for root in self.roots:
            self._walk(root, seen)
        scopes = {(source.agent, source.place.scope) for source in self.sources.values()}
        self.homes = {(agent, home) for agent, scope in scopes if (home := agent.home_of(scope))}

    def would_list(self, path: str) -> bool:
        """Whether a change at `path` could alter the next scan."""
        return locate(*os.path.split(path)) is not None or os.path.isdir(path)

    def _walk(self, root: Root, seen: set[tuple[int, int]]) -> None:
        folders, visited = [root.path], set()
        for folder in folders:
            try:
                found = os.stat(folder)
                if (found.st_dev, found.st_ino) in visited:
                    continue
                visited.add((found.st_dev, found.st_ino))
                with os.scandir(folder) as listing:
                    entries = sorted(listing, key=lambda entry: (entry.is_symlink(), entry.name))
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                self.problems[folder] = error.strerror or str(error)
                continue
            for entry in entries:
                try:
                    if entry.is_dir():
                        if root.recursive:
                            folders.append(entry.path)
                    elif entry.name.startswith(root.prefix) and (located := locate(folder, entry.name)):
                        self._add(entry.path, located, entry.stat(), seen, root.helpers_only)
                except OSError:
                    continue  # a dangling link, or a file that has just gone

    def _add(
        self,
        path: str,
        located: tuple[Agent, Place],
        found: os.stat_result,
        seen: set[tuple[int, int]],
        helper_only: bool,
    ) -> None:
        identity = found.st_dev, found.st_ino
        if stat.S_ISREG(found.st_mode) and identity not in seen:
            seen.add(identity)
            self.sources[path] = Source(path, *located, Stamp.of(found), helper_only)


def _is_readable_folder(path: str) -> bool:
    """False for a readable file. Anything else is the user's error."""
    try:
        mode = os.stat(path).st_mode
        if not stat.S_ISDIR(mode) and not stat.S_ISREG(mode):
            raise UserError(f"{path}: not a file or a folder")
        os.close(os.open(path, os.O_RDONLY))
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    return stat.S_ISDIR(mode)
