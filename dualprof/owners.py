"""Whether the process that made a file still runs."""

import os
import socket
from contextlib import suppress
from pathlib import Path


def here() -> tuple[str, str, int | None]:
    """The host, its boot and the namespace, outside which a pid means nothing."""
    host = socket.gethostname().replace("/", "_")
    try:
        return host, Path("/proc/sys/kernel/random/boot_id").read_text().strip(), os.stat("/proc/self/ns/pid").st_ino
    except OSError:
        return host, "", None


def is_alive(pid: int, start_jiffies: int | None = None) -> bool:
    """Without the kernel's start time, a later process with the same pid counts too."""
    try:
        with suppress(PermissionError):
            os.kill(pid, 0)
        status = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except ProcessLookupError:
        return False
    except OSError:  # Other users' processes may be hidden.
        return True
    state, threads, start = status[0], int(status[17]), int(status[19])
    return start_jiffies in (None, start) and not (state in b"ZX" and threads <= 1)


def count_threads(pid: int) -> int:
    """0 if the process has gone, or is hidden."""
    return len(list(Path(f"/proc/{pid}/task").glob("[0-9]*")))
