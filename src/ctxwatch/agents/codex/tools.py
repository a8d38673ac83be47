"""What Codex's tool calls do. In code mode each is named `exec`, and holds a script that calls the others."""

import re

import msgspec

from ctxwatch.agents.fields import text_of
from ctxwatch.ledger.call import LABEL_LENGTH, ItemKind

STRING = r"""("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`(?:[^`\\]|\\.)*+`)"""
_SCRIPT_COMMAND = re.compile(rf"""\b(?:cmd|command)["']?\s*:\s*{STRING}""")
_SCRIPT_TOOL = re.compile(r"\btools\.(\w+)\s*\(")


def describe_use(name: str, arguments: str, script: str) -> tuple[ItemKind, str, bool]:
    """Return the kind and label of a tool call's result, and whether the call edits files."""
    if name == "exec" and (tools := list(dict.fromkeys(_SCRIPT_TOOL.findall(script)))):
        commands = script_commands(script) if tools != ["apply_patch"] else []
        label = "; ".join(commands) or ", ".join(tools)
        return "command" if commands else "tool", label[:LABEL_LENGTH], "apply_patch" in tools
    match decoded(arguments):
        case {"cmd": str() | list() as command} | {"command": str() | list() as command}:
            return "command", command_in(command)[:LABEL_LENGTH], False
        case {"path": str(path)} | {"file_path": str(path)}:
            return "file", path[-LABEL_LENGTH:], False
    return "tool", name[:LABEL_LENGTH] or "tool", name == "apply_patch"


def script_commands(script: str) -> list[str]:
    return [unquoted(literal) for literal in _SCRIPT_COMMAND.findall(script)]


def typed(prompt: str) -> str:
    """Return a prompt without the notes that an editor puts before it."""
    return prompt.rpartition("## My request for Codex:")[2].strip()


def command_in(given: object) -> str:
    match given:
        case [_, "-lc" | "-c", str(command)] | str(command):
            return command
    return " ".join(map(str, given)) if isinstance(given, list) else ""


def unquoted(literal: str) -> str:
    return text_of(decoded(literal)) or re.sub(r"\\([\\'\"`$])", r"\1", literal[1:-1])


def decoded(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return None
