"""Takes in the spools beside a trace. Those whose writers are over are sealed; the others go into a scratch copy."""

import os
import re
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from attrs import frozen

from dualprof.errors import DualprofError, out_of_memory
from dualprof.model import Notice
from dualprof.model.format import dp
from dualprof.progress import track
from dualprof.quoting import command_on
from dualprof.scratch import Scratch
from dualprof.store.database import newer_format, open_database
from dualprof.store.parts import Part, find_parts, remove_leftovers
from dualprof.store.sealing import seal

_SEALING_PATIENCE_S = 3  # after that, reading the spools in place is quicker than waiting
_NAME = re.compile(r"(?P<host>.*)\.\d+\.(?P<start>[0-9a-f]{1,16})(\.ended)?\.spool")


@frozen
class LeftOut:
    """A spool that could not be read."""

    part: Part
    started_ns: int
    notice: Notice


class Intake:
    def __init__(self, trace: Path, *, may_seal: bool, with_timeline: bool) -> None:
        self._trace = trace
        self._may_seal = may_seal
        self._flags = 0 if with_timeline else dp.DP_SEAL_WITHOUT_TIMELINE
        self._folder: Scratch | None = None
        self.scratch: Path | None = None
        self.alive: dict[str, bool | None] = {}
        self.left_out: list[LeftOut] = []
        if may_seal:
            remove_leftovers(trace)
        for part in track(find_parts(trace), "Reading spools"):
            try:
                outcome = self._take(part) if part.uid else dp.DP_SEAL_BAD_SPOOL
            except MemoryError as error:
                raise out_of_memory() from error
            if outcome != dp.DP_SEALED:
                with suppress(FileNotFoundError):  # Its program, or another command, has just sealed it.
                    self.left_out.append(LeftOut(part, _start_of(part.path), _explain(trace, part.path, outcome)))

    def close(self) -> None:
        if self._folder:
            self._folder.remove()

    def _take(self, part: Part) -> int:
        if part.alive is False and self._may_seal:
            try:
                return self._seal(part)
            except sqlite3.Error:  # With a full disk, or no lock to be had, all can still be read in place.
                self._may_seal = False
        return self._copy(part)

    def _seal(self, part: Part) -> int:
        with closing(open_database(self._trace, "rwc", _SEALING_PATIENCE_S)) as connection:
            outcome = seal(part.path, connection)
        if outcome == dp.DP_SEALED:
            with suppress(OSError):
                part.remove()
        return outcome

    def _copy(self, part: Part) -> int:
        if not self.scratch:
            self._folder = Scratch()
            self.scratch = self._folder.path / "live.db"
        self.alive[part.uid or ""] = part.alive
        try:
            with closing(open_database(self.scratch, "rwc")) as connection:
                return seal(part.path, connection, self._flags | (0 if part.alive is False else dp.DP_SEAL_RUNNING))
        except sqlite3.Error as error:
            raise DualprofError(
                f"cannot copy {part.path} to {tempfile.gettempdir()} to read it ({error}); set TMPDIR to a folder "
                "with room"
            ) from error


def _start_of(spool: Path) -> int:
    modified_ns = spool.lstat().st_mtime_ns
    name = _NAME.fullmatch(spool.name)
    return int(name["start"], 16) if name else modified_ns


def _explain(trace: Path, spool: Path, outcome: int) -> Notice:
    if outcome == dp.DP_SEAL_NEWER:
        return Notice("newer_format", str(newer_format(spool)))
    if spool.is_symlink() and not spool.exists():
        host = name["host"] if (name := _NAME.fullmatch(spool.name)) else "another host"
        remedy = f"run {command_on(trace, 'collect')} on that host"
        return Notice("uncollected", f"{os.readlink(spool)} on {host} is left out; {remedy}")
    if spool.stat().st_size == 0:
        return Notice("damaged", f"{spool} is empty, so its process is left out; remove it unless that still runs")
    if not os.access(spool, os.R_OK):
        return Notice("unreadable", f"{spool} may not be read, so its process is left out; ask its owner")
    return Notice("damaged", f"{spool} is damaged, so its process is left out; copy it again or remove it")
