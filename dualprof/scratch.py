"""Temporary folders. Each is named after its process, so that a later one can remove what a killed one left."""

import os
import re
import shutil
import tempfile
import weakref
import zlib
from contextlib import suppress
from pathlib import Path

from dualprof.owners import here, is_alive


class Scratch:
    """In TMPDIR, or hidden in `parent`. It goes with this object, at the latest when Python exits."""

    def __init__(self, parent: str | Path | None = None) -> None:
        remove_abandoned(parent)
        prefix, suffix = (".", ".partial") if parent else ("", "")
        self.path = Path(tempfile.mkdtemp(suffix, f"{prefix}dualprof-{_place()}-{os.getpid()}-", parent))
        self._finalizer = weakref.finalize(self, _remove, self.path, os.getpid())

    def remove(self) -> None:
        self._finalizer()


def remove_abandoned(parent: str | Path | None = None) -> None:
    """Those of other hosts stay, since nothing here tells whether their processes run."""
    pattern = re.compile(rf"\.?dualprof-{_place()}-(\d{{1,9}})-\w+(\.partial)?")
    with suppress(OSError), os.scandir(parent or tempfile.gettempdir()) as entries:
        for entry in entries:
            if (name := pattern.fullmatch(entry.name)) and not is_alive(int(name[1])):
                with suppress(OSError):
                    if entry.stat(follow_symlinks=False).st_uid == os.geteuid():
                        shutil.rmtree(entry.path, ignore_errors=True)


def _place() -> str:
    return f"{zlib.crc32(ascii(here()).encode()):08x}"


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # and not a forked child
        shutil.rmtree(path, ignore_errors=True)
