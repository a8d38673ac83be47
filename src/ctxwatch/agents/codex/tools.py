"""Describes Codex's tool calls. In Codex's "code mode", each is an `exec` of a script that calls tools."""

import re
import shlex

from ctxwatch.agents.fields import decoded, first_of, text_of, weighted_length
from ctxwatch.agents.shell import NO_WORK, SHELLS, program_name, pull_request_heads, sleeps, work_of
from ctxwatch.agents.tools import FOLDERS, identity_of, patched_files
from ctxwatch.ledger.call import LABEL_LENGTH, PATH_LENGTH, Item
from ctxwatch.ledger.streaks import Attempt

STRING = r"""("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`(?:[^`\\]|\\.)*+`)"""
_SCRIPT_COMMAND = re.compile(
    rf"""\b(?:cmd|command)["']?\s*:\s*(?:{STRING}|\[((?:\s*{STRING}\s*,?)++)\s*\])"""
)
_SCRIPT_FOLDER = re.compile(rf"""\bworkdir["']?\s*:\s*{STRING}""")
# A line's start is spelt \n, since a search skips ahead to a fixed character but tries ^ at every one.
_EXIT_CODE = re.compile(r'(?:\nProcess exited with code |\nExit code: |"exit_code":\s*)(-?\d{1,9})')
_STILL_RUNNING = re.compile(r"\nProcess running with session ID (\d+)")
PATCH_REFUSED = ("apply_patch verification failed", "patch rejected")
_SCRIPT_TOOL = re.compile(r"\btools\.(\w+)\s*\(")
_DELEGATING = frozenset({"spawn_agent", "wait_agent"})


def describe_use(name: str, arguments: str, script: str, labelled: bool) -> tuple[Item, bool]:
    """Return a tool call's item, which labels its result too, and whether the call edits files."""
    name, size = name[:LABEL_LENGTH] or "tool", weighted_length(arguments) + weighted_length(script)
    if name == "exec" and (tools := list(dict.fromkeys(_SCRIPT_TOOL.findall(script)))):
        edits = "apply_patch" in tools
        if tools != ["apply_patch"] and (commands := script_commands(script)):
            label = "; ".join(commands)[:LABEL_LENGTH]
            folder = unquoted(found[1]) if (found := _SCRIPT_FOLDER.search(script)) else ""
            work = work_of("\n".join(commands), folder) if labelled else NO_WORK
            return Item("command", label, size, False, name, *work), edits
        label = ", ".join(tools)[:LABEL_LENGTH]
        return Item("tool", label, size, False, tools[0][:LABEL_LENGTH], _patched_file(script)), edits
    match fields := decoded(arguments):
        case {"cmd": str() | list() as given} | {"command": str() | list() as given}:
            command = command_in(given)
            work = work_of(command, first_of(fields, FOLDERS)) if labelled else NO_WORK
            return Item("command", command[:LABEL_LENGTH], size, False, name, *work), False
        case {"path": str(path)} | {"file_path": str(path)}:
            return Item("file", path[-LABEL_LENGTH:], size, False, name, path[-PATH_LENGTH:]), False
    edits = name == "apply_patch"
    return Item("tool", name, size, False, name, _patched_file(script or arguments) if edits else ""), edits


def _patched_file(patch: str) -> str:
    """Return the file that a patch changes, or "" if there are several."""
    files = set(patched_files(patch))
    return files.pop()[-PATH_LENGTH:] if len(files) == 1 else ""


def outcome_of(output: str) -> tuple[list[str], str]:
    """Return the exit codes in a tool's output, and the number of its process if that is still running."""
    before, divider, _ = output.partition("\nOutput:\n")
    header = f"\n{before}"
    if running := _STILL_RUNNING.search(header):
        return _EXIT_CODE.findall(header), running[1]
    return _EXIT_CODE.findall(header) or (_EXIT_CODE.findall(output) if divider else []), ""


def attempt_in(name: str, arguments: str, script: str, use: Item, edits: bool) -> Attempt | str:
    """Return what a tool call attempts, or the number of the process that it goes back to."""
    match decoded(arguments):
        case {"cmd": given} | {"command": given}:
            command = command_in(given)
            identity, heads = identity_of("command", command), pull_request_heads(command)
            return Attempt(identity, use.label, edits, sleeps(command), heads)
        case {"session_id": process} if name == "write_stdin":
            return str(process)
    commands = script_commands(script) if "sleep" in script or " pr " in script else []
    waits, heads = use.tool == "sleep" or any(map(sleeps, commands)), pull_request_heads("\n".join(commands))
    identity = identity_of(name, (arguments, script))
    return Attempt(identity, use.label, edits or use.tool in _DELEGATING, waits, heads)


def script_commands(script: str) -> list[str]:
    return [
        unquoted(literal) if literal else command_in(list(map(unquoted, re.findall(STRING, words))))
        for literal, words, _ in _SCRIPT_COMMAND.findall(script)
    ]


def command_in(given: object) -> str:
    match given:
        case str(command):
            return command
        case [str(shell), "-lc" | "-c", str(command)] if program_name(shell) in SHELLS:
            return command
    return shlex.join(map(str, given)) if isinstance(given, list) else ""


def unquoted(literal: str) -> str:
    return text_of(decoded(literal)) or re.sub(r"\\([\\'\"`$])", r"\1", literal[1:-1])
