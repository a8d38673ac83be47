import os
import sys

import pytest

from ctxwatch.system import notifier


@pytest.mark.skipif(sys.platform != "win32", reason="needs cmd")
def test_a_batch_file_is_given_the_text_as_text(home, monkeypatch):
    monkeypatch.chdir(home)
    monkeypatch.setattr(notifier, "_FAILS_WITHIN_SECONDS", 60)
    (script := home / "say.cmd").write_text("@echo %1>said\r\n")
    assert notifier.start_alert_command([str(script)], 'at 90%: "&echo>made&" %OS%') is None
    said = (home / "said").read_text()
    assert (said.startswith('"ctxwatch: at 90 percent'), "Windows" in said, (home / "made").exists()) == (
        True,
        False,
        False,
    )


@pytest.mark.posix("a named pipe")
@pytest.mark.filterwarnings("ignore::ResourceWarning")  # a hook leaves its processes running
def test_a_command_that_a_hook_starts_is_stopped_with_its_children(home, monkeypatch):
    monkeypatch.setattr(notifier, "_FAILS_WITHIN_SECONDS", 0)
    monkeypatch.setattr(notifier, "TIMEOUT_SECONDS", 0)
    os.mkfifo(pipe := home / "pipe")
    detach, readers = notifier._detached, []

    def once_it_runs(arguments):
        process = detach(arguments)
        readers[:] = readers or [pipe.open()]  # this waits for the command's child to open the other end
        return process

    monkeypatch.setattr(notifier, "_detached", once_it_runs)
    script = '(sleep 60; echo outlived) > "$0" & wait'
    assert notifier.start_alert_command(["sh", "-c", script, str(pipe)], "stopped") is None
    with readers[0] as reader:
        assert reader.read() == ""
