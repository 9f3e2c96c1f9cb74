"""The pass that gathers the evidence for findings."""

from attrs import frozen

from dualprof.analyses.advice.data.copies import Copies
from dualprof.analyses.advice.devices.flow import Flow
from dualprof.analyses.advice.evidence import Ledger, Records
from dualprof.analyses.advice.threads.serial import Gaps
from dualprof.analyses.advice.threads.teams import Teams
from dualprof.analyses.binding import TeamSizes
from dualprof.correlate import Window
from dualprof.model import Kind, Process
from dualprof.model.offload import has_cupti
from dualprof.passes import Pass


@frozen
class Found:
    records: Records
    teams: TeamSizes
    until_ns: int | None  # where reading stopped, if that was before the process's end
    limited: bool  # by `max_events`


class Search(Pass[Found]):
    stored_as = Found

    def __init__(self, process: Process, max_events: int | None = None) -> None:
        self._process, self._max_events = process, max_events
        self._ledger = ledger = Ledger()
        self._teams = Teams(process, ledger) if process.has(Kind.PARALLEL, Kind.TEAMS) else None
        self._gaps = Gaps(process, ledger) if self._teams else None
        self._copies = Copies(process, ledger) if Copies.matters(process) else None
        flow = Flow(process, ledger) if has_cupti(process) else None
        self._readers = [reader for reader in (self._teams, self._gaps, self._copies, flow) if reader]
        self._until_ns = process.timeline_end_ns
        self._limited = self._is_damaged = False
        self.is_done = not self._readers

    def add(self, window: Window) -> None:
        self._is_damaged = bool(window.damaged_events or self._process.damaged_chunks)
        if self._until_ns is not None and self._until_ns <= window.end_ns:
            self.is_done = True
        elif self._max_events and window.events_read >= self._max_events and window.end_ns < self._process.end_ns:
            self._until_ns, self._limited, self.is_done = window.end_ns, True, True
        window = window.closed() if self.is_done else window
        for reader in self._readers:
            reader.add(window)

    def finish(self) -> Found:
        is_whole = self._until_ns is None
        if self._gaps and is_whole:
            self._gaps.finish(self._process.end_ns)
        if self._copies:
            self._copies.finish(saw_the_end=is_whole and self._process.complete and not self._is_damaged)
        sizes = (self._teams.largest, self._teams.running) if self._teams else (0, 0)
        return Found(self._ledger.records(), TeamSizes(*sizes, is_whole), self._until_ns, self._limited)
