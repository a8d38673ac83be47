"""Formats a countdown. It stands alone because the status line's quick path can afford no other import."""


def countdown(seconds: float) -> str:
    minutes, rest = divmod(max(0, int(seconds)), 60)
    return f"{minutes}:{rest:02}"
