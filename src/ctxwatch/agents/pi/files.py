"""What the name of a pi file says about it."""

NAME = "pi"


def session_in(name: str) -> str:
    return name.removesuffix(".jsonl").split("Z_", 1)[-1]
