"""Fuzzes the decoders with atheris, and every view after them. Arguments go to libFuzzer."""

import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import atheris

with atheris.instrument_imports(include=["ctxwatch"]):
    from tests.builders import Claude, Codex, look
    from tests.mutation import busy_claude, busy_codex, exercise, mutated

_DRAW_ONE_IN = 8  # drawing is far slower than decoding


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    """Changed bytes seldom leave valid JSON, so half the time values are changed instead."""
    if seed % 2:
        try:
            return mutated(data, Random(seed))[:max_size]
        except (ValueError, TypeError, IndexError):
            pass
    return atheris.Mutate(data, max_size)


def main() -> None:
    with TemporaryDirectory() as scratch:
        corpus, path = Path(scratch, "corpus"), Path(scratch, "input", "session.jsonl")
        for folder in (corpus, path.parent):
            folder.mkdir()
        for seed in (busy_claude(Claude(Path(scratch))), busy_codex(Codex(Path(scratch)))):
            seed.path.rename(corpus / seed.path.name)

        def try_input(data: bytes) -> None:
            path.write_bytes(data)
            (look if sum(data) % _DRAW_ONE_IN else exercise)(path)

        atheris.Setup([*sys.argv, str(corpus)], try_input, custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
