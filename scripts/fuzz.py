"""Fuzzes the decoders with atheris, and every view after them. Arguments go to libFuzzer."""

import json
import sys
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import atheris
import zstandard

with atheris.instrument_imports(include=["ctxwatch"]):
    from tests.agents.writers import Gemini, OpenCode1, Pi
    from tests.builders import Claude, Codex, look
    from tests.mutation import (
        busy,
        busy_claude,
        busy_codex,
        busy_recent_codex,
        exercise,
        mutated,
        rows_of,
        write_rows,
    )

_DRAW_ONE_IN = 8  # drawing is far slower than decoding


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    """Mutate an input: half the time its JSON values, since changed bytes seldom leave valid JSON."""
    if seed % 2:
        try:
            return mutated(data, Random(seed))[:max_size]
        except (ValueError, TypeError, IndexError):
            pass
    return atheris.Mutate(data, max_size)


def seeds(home: Path, database: OpenCode1) -> list[bytes]:
    gemini = busy(Gemini(home))
    transcripts = [
        busy_claude(Claude(home)),
        busy_codex(Codex(home)),
        busy_recent_codex(Codex(home, "recent")),
        busy(Pi(home)).fork().call(),
        gemini,
    ]
    first_generation = rows_of(busy(database).path)
    database.upgrade().compact().call().subagent("helper").call()
    return [
        *(transcript.path.read_bytes() for transcript in transcripts),
        json.dumps(gemini.document()).encode(),
        first_generation,
        rows_of(database.path),
    ]


def written(data: bytes, folder: Path, database: Path) -> Path:
    """Write the input as whichever kind of source it looks like, and return its path."""
    if data.startswith(b'{"table"'):
        write_rows(database, data)
        return database
    name = "session.jsonl"
    if b'"messages"' in data:
        name = "session-2026.json"
    elif b'"session_meta"' in data and len(data) % 2:
        name, data = "rollout-1.jsonl.zst", zstandard.compress(data)[: len(data) // (1 + len(data) % 13)]
    (folder / name).write_bytes(data)
    return folder / name


def main() -> None:
    with TemporaryDirectory() as scratch:
        corpus, folder, database = Path(scratch, "corpus"), Path(scratch, "input"), OpenCode1(Path(scratch))
        corpus.mkdir()
        folder.mkdir()
        for number, seed in enumerate(seeds(Path(scratch), database)):
            (corpus / str(number)).write_bytes(seed)

        def try_input(data: bytes) -> None:
            path = written(data, folder, database.path)
            (look if sum(data) % _DRAW_ONE_IN else exercise)(path)
            if path != database.path:
                path.unlink()

        atheris.Setup([*sys.argv, str(corpus)], try_input, custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
