import json

import pytest


@pytest.fixture
def tune(run):
    return lambda *flags: json.loads(run("tune", "--all", "--json", *flags).out)


@pytest.fixture
def say(run):
    return lambda command, *flags: " ".join(run(command, "--all", *flags).out.split())


@pytest.fixture
def lever(tune):
    """Return one lever's JSON, however little it saves, or None."""
    return lambda name, *flags: next(iter(tune("--lever", name, *flags)["levers"]), None)


@pytest.fixture
def settings(home):
    def write(values, folder=home / "claude"):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "settings.json").write_text(values if isinstance(values, str) else json.dumps(values))
        return folder / "settings.json"

    return write
