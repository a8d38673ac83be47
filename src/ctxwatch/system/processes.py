"""Questions about other processes."""

import os


def is_running(pid: int, started: str | None = None) -> bool:
    """`started` is the start time that Linux gave the process. It exposes a pid that has been reused."""
    if stat := _stat_fields(pid):
        return stat[0] != "Z" and started in (None, stat[19])
    try:
        os.kill(pid, 0)
    except PermissionError:
        return True
    except (OSError, OverflowError):
        return False
    return True


def parent_of(pid: int) -> int:
    """0 if there is none."""
    if stat := _stat_fields(pid):
        return int(stat[1])
    import subprocess  # only for systems without /proc, and slow to import

    listing = subprocess.run(["ps", "-o", "ppid=", "-p", str(pid)], capture_output=True, check=False)
    return int(listing.stdout.strip() or 0)


def _stat_fields(pid: int) -> list[str]:
    """The fields of /proc/PID/stat that follow the command's name."""
    try:
        with open(f"/proc/{pid}/stat", encoding="ascii", errors="replace") as file:
            return file.read().rpartition(")")[2].split()
    except OSError:
        return []
