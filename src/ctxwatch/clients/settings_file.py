"""Reads and parses a client's settings file, and picks values out of the result."""

from msgspec import Struct

from ctxwatch.clients.syntax import SettingsTable, Syntax, parse
from ctxwatch.errors import UserError
from ctxwatch.ledger.call import MAX_TOKENS
from ctxwatch.system.files import read_small, tilde


class SettingsError(UserError):
    """A settings file cannot be read, parsed or changed. The message names the file and the cause."""


class SettingsFile(Struct, frozen=True):
    """The path and syntax of a settings file, which need not exist."""

    path: str
    syntax: Syntax

    @property
    def name(self) -> str:
        """The path as its owner would write it."""
        return tilde(self.path)

    def read(self) -> SettingsTable:
        """Return the file's keys as its client takes them: a missing or broken file sets nothing."""
        try:
            return self.load()
        except SettingsError:
            return {}

    def load(self) -> SettingsTable:
        """Return the file's keys, or raise `SettingsError` if it is broken. A missing file has none."""
        return self.parse(self.text())

    def text(self) -> str:
        """Return the file's text. Bytes that are not UTF-8 are kept, so that an edit can write them back."""
        try:
            return read_small(self.path).decode(errors="surrogateescape")
        except FileNotFoundError:
            return ""
        except (OSError, ValueError) as error:  # a folder named in a transcript can hold a NUL
            raise SettingsError(f"cannot read {self.name}: {getattr(error, 'strerror', error)}") from None

    def parse(self, text: str) -> SettingsTable:
        try:
            return parse(text, self.syntax)
        except ValueError as error:
            raise SettingsError(f"{self.name}, {error}") from None


def table(values: object, *keys: str) -> SettingsTable:
    """Return the table at the end of a path of keys, or an empty one if there is none."""
    for key in keys:
        values = values.get(key) if isinstance(values, dict) else None
    return values if isinstance(values, dict) else {}


def token_count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value <= MAX_TOKENS else None
