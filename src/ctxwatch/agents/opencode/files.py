"""The names of OpenCode's folders and databases."""

import os

NAME = "opencode"


def is_usual_database(name: str) -> bool:
    return name.endswith(".db") and name.startswith(("opencode.", "opencode-"))


def own_folder(variable: str, default: str) -> str:
    return os.path.abspath(os.path.join(os.environ.get(variable) or os.path.expanduser(default), NAME))
