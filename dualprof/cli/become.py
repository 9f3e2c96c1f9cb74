"""Replaces this process with a program, as a shell would start it. Like `run`, it imports nothing slow."""

import _signal  # type: ignore[import-not-found]  # `signal` would import enum.
import errno
import os
import sys

from dualprof.cli.inherited import was_ignored
from dualprof.quoting import printable, shell_path

CANNOT_RUN = 126
NOT_FOUND = 127


def become(command: list[str], environment: dict[str, str]) -> int:
    """Returns only if the program cannot be started, with a shell's status for that."""
    program = command[0]
    path = _find(program)
    if path is None:
        hint = f"; did you mean {shell_path(f'./{program}')}?" if os.path.isfile(program) else ""
        if "=" in program:
            hint = "; set variables before `dualprof run`"
        _say(f"{program}: command not found{hint}")
        return NOT_FOUND
    if _is_static(path):
        _say(f"{program} is statically linked, so it cannot be recorded; link it without -static")
    _restore_signals()
    try:
        os.execve(path, command, environment)
    except FileNotFoundError:
        _say(f"{program}: its interpreter or loader does not exist")
        return NOT_FOUND
    except OSError as error:
        # A shell runs a text file that has no #! line.
        if error.errno == errno.ENOEXEC and b"\0" not in _start_of(path, 80):
            os.execve("/bin/sh", ["/bin/sh", path, *command[1:]], environment)
        _say(f"{program}: cannot be run: {error.strerror}")
        return CANNOT_RUN


def _say(message: str) -> None:
    if sys.stderr:  # Without one, print would write to the program's output.
        print(f"dualprof: {printable(message)}", file=sys.stderr)


def _find(program: str) -> str | None:
    if "/" in program:
        return program if os.path.exists(program) else None
    paths = (os.path.join(folder or ".", program) for folder in os.environ.get("PATH", os.defpath).split(":"))
    files = [path for path in paths if os.path.isfile(path)]
    return next((path for path in files if os.access(path, os.X_OK)), files[0] if files else None)


def _start_of(path: str, size: int) -> bytes:
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            return file.read(size) or b""
    except OSError:
        return b""


def _is_static(path: str) -> bool:
    """Whether it is a 64-bit ELF file that names no loader."""
    interpreter_segment = 3
    start = _start_of(path, 4096) if os.path.isfile(path) and os.access(path, os.X_OK) else b""
    offset, size, count = (int.from_bytes(start[at:end], "little") for at, end in ((32, 40), (54, 56), (56, 58)))
    if not start.startswith(b"\x7fELF\x02") or not 0 < size * count <= len(start) - offset:
        return False
    types = [int.from_bytes(start[at : at + 4], "little") for at in range(offset, offset + size * count, size)]
    return interpreter_segment not in types and not os.path.basename(path).startswith("ld-")


def _restore_signals() -> None:
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
        if not was_ignored(number):
            _signal.signal(number, _signal.SIG_DFL)
