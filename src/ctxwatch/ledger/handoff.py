"""Where a session had got to, in its own words. It is read from a transcript on request, and never kept."""

import os
import re
import shlex
from collections import Counter

from msgspec import Struct, field

_RECENT_PROMPTS = 4
_LONGEST_COMMAND = 2_000  # a longer one is a script, not a look at a file
_VIEWERS = frozenset({"cat", "head", "tail", "nl", "sed"})
_FILE_NAME = re.compile(r"[\w~./][\w./@+ -]*\.[A-Za-z]\w*")


class Handoff(Struct):
    """A session's prompts, open tasks, files and last failure.

    An agent's reader fills this in as it goes through the session, oldest record first.
    """

    title: str = ""
    cwd: str = ""
    branch: str = ""
    first_prompt: str = ""
    recent_prompts: list[str] = []
    tasks: list[str] = []  # those still open
    edits: Counter[str] = field(default_factory=Counter)  # the file edited last comes last
    reads: Counter[str] = field(default_factory=Counter)
    failed_command: str = ""
    failed_output: str = ""
    passed_since: bool = False
    last_message: str = ""

    def prompted(self, text: str) -> None:
        text = text.strip()
        self.first_prompt = self.first_prompt or text
        if text and text != self.first_prompt:
            others = [earlier for earlier in self.recent_prompts if earlier != text]
            self.recent_prompts = [*others, text][-_RECENT_PROMPTS:]

    def said(self, text: str) -> None:
        self.last_message = text.strip() or self.last_message

    def edited(self, path: str, times: int = 1) -> None:
        """Count an edit to a file. `times` is -1 to take back an edit that the client then refused."""
        path = self._full(path)
        if (count := self.edits.pop(path, 0) + times) > 0:
            self.edits[path] = count

    def read(self, path: str) -> None:
        self.reads[self._full(path)] += 1

    def ran(self, command: str) -> None:
        """Count the files that a shell command reads, as in `sed -n 1,80p app.py`."""
        if len(command) > _LONGEST_COMMAND or ">" in command.replace("2>", "") or "cd " in command:
            return
        for part in re.split(r"&&|[;|\n]", command):
            if part.strip().partition(" ")[0] in _VIEWERS and " -i" not in part:
                try:
                    words = shlex.split(part)
                except ValueError:
                    continue
                for word in filter(_FILE_NAME.fullmatch, words[1:]):
                    self.read(word)

    def ended(self, command: str, failed: bool, output: str) -> None:
        if failed:
            self.failed_command, self.failed_output, self.passed_since = command, output, False
        elif command == self.failed_command:
            self.passed_since = True

    def _full(self, path: str) -> str:
        return os.path.normpath(path if path.startswith("~") else os.path.join(self.cwd, path))
