"""On its own, because the status line's quick path needs it and can afford to import nothing else."""


def countdown(seconds: float) -> str:
    minutes, rest = divmod(max(0, int(seconds)), 60)
    return f"{minutes}:{rest:02}"
