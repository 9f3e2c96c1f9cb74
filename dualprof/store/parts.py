"""The spools that lie beside a trace, and whether their writers still run."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from dualprof.model.format import dp, ffi
from dualprof.owners import here, is_alive

# A host gives this name to the spool of a process that it knows to be dead, so that other hosts know too.
_ENDED = ".ended.spool"
# A spool that its process is creating or bringing beside the trace, or that `collect` is bringing under its own pid.
_UNFINISHED = re.compile(
    r"(?P<host>.*)\.(?P<pid>\d{1,9})\.[0-9a-f]{1,16}"
    r"(\.spool\.(new|copying)|\.ended\.spool\.(?P<collector>\d{1,9})\.copying)"
)


@frozen
class Part:
    path: Path
    uid: str | None  # None if its header cannot be read
    alive: bool | None
    writer: tuple[int, int] | None = None  # the pid and the kernel's start time, which exec keeps
    started_ns: int = 0
    before_reboot: bool = False  # by the host's name, which is no proof

    def remove(self) -> None:
        target = self.path.resolve()
        if target.name == self.path.name:
            target.unlink(missing_ok=True)
        self.path.unlink(missing_ok=True)
        with suppress(OSError):
            self.path.parent.rmdir()


def parts_folder(trace: Path) -> Path:
    return trace.with_name(f"{trace.name}.parts")


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def find_parts(trace: Path) -> list[Part]:
    folder = parts_folder(trace)
    parts = [_examine(folder / name) for name in _names_in(folder) if name.endswith(".spool")]
    latest = {part.writer: part for part in sorted(parts, key=lambda part: part.started_ns) if part.alive}
    return [evolve(part, alive=latest[part.writer] is part) if part.alive else part for part in parts]


def _text(array: Any) -> str:
    return bytes(ffi.string(array)).decode(errors="replace")


def _header_of(path: Path) -> Any:
    header = ffi.new("struct dp_process *")
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                file.readinto(ffi.buffer(header))
    return header


def _examine(path: Path) -> Part:
    header = _header_of(path)
    if header.magic != dp.DP_SPOOL_MAGIC:
        return Part(path, None, None)
    uid = f"{_text(header.host)}.{header.pid}.{header.start_realtime_ns:x}"
    if header.exit_tick or path.name.endswith(_ENDED):
        return Part(path, uid, False)
    host, boot, namespace = here()
    same_host, same_boot = host == _text(header.host), boot == _text(header.boot_id)
    # Elsewhere its number means nothing.
    if not (same_host and same_boot and namespace == header.pid_namespace and header.pid > 0):
        return Part(path, uid, None, before_reboot=same_host and not same_boot and bool(boot))
    writer = (header.pid, header.start_jiffies)
    return Part(path, uid, is_alive(*writer), writer, header.start.monotonic_ns)


def remove_leftovers(trace: Path) -> None:
    """Removes the half-made spools of this host's dead processes. None holds the only copy of an event."""
    folder = parts_folder(trace)
    for name in filter(None, map(_UNFINISHED.fullmatch, _names_in(folder))):
        host, boot, namespace = here()
        header = _header_of(folder / name.string)
        in_container = _text(header.boot_id) == boot and header.pid_namespace != namespace
        if name["host"] == host and not in_container and not is_alive(int(name["collector"] or name["pid"])):
            with suppress(OSError):
                (folder / name.string).unlink()
                folder.rmdir()


def collect(trace: Path) -> int:
    """Moves the spools of this host's dead processes beside the trace. It takes no lock, so all hosts can at once."""
    remove_leftovers(trace)
    dead = [part for part in find_parts(trace) if part.alive is False or part.before_reboot]
    moved = 0
    for part in dead:
        if part.path.name.endswith(_ENDED):
            continue
        ended = part.path.with_name(part.path.name.removesuffix(".spool") + _ENDED)
        with suppress(FileNotFoundError):  # Another command was quicker.
            if part.path.is_symlink():
                partial = ended.with_name(f"{ended.name}.{os.getpid()}.copying")
                try:
                    shutil.copyfile(part.path, partial)
                    partial.rename(ended)
                finally:
                    partial.unlink(missing_ok=True)
                part.remove()
            else:
                part.path.rename(ended)
            moved += 1
    return moved
