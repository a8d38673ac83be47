"""Formats seconds as m:ss. A module of its own, so that the status line need import nothing more."""


def countdown(seconds: float) -> str:
    minutes, rest = divmod(max(0, int(seconds)), 60)
    return f"{minutes}:{rest:02}"
