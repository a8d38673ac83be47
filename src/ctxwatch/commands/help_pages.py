"""What each command's `--help` opens with: what the command is for, and examples of its use."""

import shutil
import textwrap
from typing import NamedTuple

from ctxwatch.commands.options import USUAL_DAYS
from ctxwatch.system.files import tilde
from ctxwatch.system.folders import settings_path

_WIDEST = 88
_SETTINGS = tilde(settings_path())


class HelpPage(NamedTuple):
    """The opening of one command's help."""

    summary: str  # its line in the list of commands
    purpose: str
    examples: dict[str, str]  # each command line, and what it does


PAGES = {
    "monitor": HelpPage(
        "watch your sessions",
        "Watches your coding agents' sessions, and says when one needs you or has become expensive. Every "
        "API call pays to re-read the conversation, so each session's panel shows whether a restart, with "
        "/clear or /compact, would now cost less than carrying on.",
        {
            "ctxwatch": "Watch your sessions. ? explains every key and figure, and q quits.",
            "ctxwatch demo": "Try it on invented sessions.",
            "ctxwatch --once --since 1d": "Print the last day's sessions, and exit.",
        },
    ),
    "demo": HelpPage(
        "try ctxwatch on invented sessions",
        "Shows ctxwatch on invented sessions that grow as you watch. It reads none of your own sessions, "
        "and stores nothing.",
        {
            "ctxwatch demo": "Watch them. ? explains every key and figure, and q quits.",
            "ctxwatch demo --json": "See the fields that a script would get.",
        },
    ),
    "setup": HelpPage(
        "show a session's cost below Claude Code's input box",
        "Puts ctxwatch in Claude Code's status line, the row below its input box. It shows the change to "
        "your settings and asks first, and a status line that you already have keeps running. It also "
        "prints the lines that add ctxwatch to tmux.",
        {"ctxwatch setup": "Add the status line.", "ctxwatch setup --undo": "Take it out again."},
    ),
    "guard": HelpPage(
        "stop a session that overspends or keeps failing",
        "The guard stops a Claude Code session that has spent too much since you last typed, or that keeps "
        "repeating a failure. It also asks before you send a prompt that a long pause has made expensive. "
        "The guard is off until you turn it on, and its limits are under [guard] in "
        f"{_SETTINGS}.",
        {
            "ctxwatch guard": f"See its limits, and what it would have stopped in {USUAL_DAYS} days.",
            "ctxwatch guard --on": "Turn it on.",
            "ctxwatch guard --off": "Turn it off.",
        },
    ),
    "watch": HelpPage(
        "send alerts, with no screen",
        "Prints an alert whenever a session waits on you or is wasting money, until you stop it with Ctrl-C. "
        f"It also runs the command under [alerts] in {_SETTINGS}, which can send each "
        "alert to your phone.",
        {
            "ctxwatch watch": "Print each alert as it happens.",
            "ctxwatch watch --json >> alerts.jsonl": "Keep a log that a script can read.",
        },
    ),
    "report": HelpPage(
        "where the money went, and what would save the most",
        "Sums up what your sessions have cost at API prices, and what would save the most. It includes "
        "sessions whose files the agent has since deleted.",
        {
            "ctxwatch report": f"The last {USUAL_DAYS} days, on one screen.",
            "ctxwatch report --since 7d --by project": "The last week's cost of each project.",
            "ctxwatch report --by pr --csv > costs.csv": "Each pull request's cost, for a spreadsheet.",
        },
    ),
    "why": HelpPage(
        "which prompts, files and commands cost the most",
        "Explains a bill: which of your prompts cost the most, which files, command outputs and thinking "
        "the money went on, and what to try instead.",
        {
            "ctxwatch why": f"Explain the last {USUAL_DAYS} days.",
            "ctxwatch why 9d85": "Explain one session, by the start of its id.",
            "ctxwatch why --project . --since 7d": "Explain the last week in this repository.",
        },
    ),
    "history": HelpPage(
        "browse past spending, or add another machine's",
        "Browses the history, which is ctxwatch's own record of what past sessions cost. The history "
        "outlasts the agents' files, and holds none of your prompts, replies or code.",
        {
            "ctxwatch history --by day": "Walk from a day down to its sessions.",
            "ctxwatch history --export laptop.ctxwatch": "Write the history to a file.",
            "ctxwatch history --import laptop.ctxwatch --label laptop": "Add that file on another machine.",
        },
    ),
    "tune": HelpPage(
        "find and apply cheaper settings for your agents",
        "Prices your past sessions again under other settings of your agents, and ranks the changes that "
        "would have saved the most. Each kind of change is called a lever.",
        {
            "ctxwatch tune": "See what each lever would have saved.",
            "ctxwatch tune --apply": "Show the changes to your settings, ask once, and make them.",
            "ctxwatch tune --undo": "Take them back.",
        },
    ),
    "handoff": HelpPage(
        "write a note that carries your task into a new session",
        "Prints a note of where a session stands: your task, your latest requests, the commits, and what "
        "still fails. Paste it into a new session to go on without paying for the old conversation. No "
        "model writes it, so it costs nothing.",
        {
            "ctxwatch handoff": "The note for the latest session in this folder.",
            "ctxwatch handoff 9d85 > note.md": "Save the note of one session, by the start of its id.",
        },
    ),
    "replay": HelpPage(
        "play a past session as ctxwatch would have shown it",
        "Plays a past session as ctxwatch would have shown it at the time, so that you can see when it "
        "became expensive.",
        {
            "ctxwatch replay 9d85": "Play one session, by the start of its id.",
            "ctxwatch replay 9d85 --speed 600": "Play ten minutes of it in each second.",
        },
    ),
    "statusline": HelpPage(
        "print the line that setup adds to Claude Code",
        "Prints one session's cost and advice for Claude Code's status line, the row below its input box. "
        "Claude Code runs this command and describes the session on stdin. ctxwatch setup arranges that.",
        {
            "ctxwatch statusline": "The command for statusLine in Claude Code's settings.json.",
            "ctxwatch statusline --beside ~/my-line.sh": "The same, with your own line below it.",
        },
    ),
    "doctor": HelpPage(
        "check the installation, and what could not be read",
        "Checks the installation. It lists the sessions found, the lines that could not be read and the "
        "models with no known price, and says whether what you added to Claude Code still works.",
        {
            "ctxwatch doctor": "Check everything.",
            "ctxwatch doctor ~/backup/projects": "Check whether a folder's sessions can be read.",
        },
    ),
    "forget": HelpPage(
        "remove sessions from ctxwatch's records",
        "Removes sessions from ctxwatch's own record of past spending, for good. It lists them and asks "
        "first. The agents' own files are not touched.",
        {
            "ctxwatch forget 9d85": "Forget one session, by the start of its id.",
            "ctxwatch forget --before 2026-05-03": "Forget all that ended before that day.",
        },
    ),
}
SUMMARIES = {command: page.summary for command, page in PAGES.items() if command != "monitor"}
_LEVERS = {
    "threshold": "have the agent summarise its conversation sooner",
    "lifetime": "have the provider cache a conversation for five minutes, or for an hour",
    "subagent-lifetime": "the same, for the helpers that a session starts",
    "unused": "turn off the tools, skills, plugins and servers that you never use",
    "guard": "be asked before you send a prompt that a long pause has made expensive",
    "model": "move to a newer, cheaper model of the same family",
}


def opening(command: str) -> str:
    page = PAGES[command]
    examples = [f"  {line}\n{_wrapped(effect, ' ' * 6)}" for line, effect in page.examples.items()]
    sections = [_wrapped(page.purpose), "\n".join(["examples:", *examples])]
    if command == "monitor":
        sections.append(_table("commands, each with its own --help:", SUMMARIES))
    if command == "tune":
        sections.append(_table("levers:", _LEVERS))
    return "\n\n".join(sections)


def _table(heading: str, meanings: dict[str, str]) -> str:
    name_width = max(map(len, meanings))
    rows = [_wrapped(meaning, f"  {name:<{name_width}}  ") for name, meaning in meanings.items()]
    return "\n".join([heading, *rows])


def _wrapped(text: str, lead: str = "") -> str:
    """Fit text to the terminal, with `lead` before its first line and the other lines indented as far."""
    width = min(shutil.get_terminal_size().columns - 2, _WIDEST)  # argparse leaves the same margin
    return textwrap.fill(
        text,
        max(width, 2 * len(lead), 1),
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )
