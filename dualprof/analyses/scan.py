"""The one pass over a process's timeline that the summary and the advice need."""

from collections.abc import Sequence
from functools import partial

from attrs import evolve, frozen

from dualprof.analyses.breakdown import Overlap
from dualprof.analyses.cache import map_cached
from dualprof.analyses.cut import Cutter
from dualprof.analyses.devices import Device, DeviceUse
from dualprof.analyses.findings.copies import Copies
from dualprof.analyses.findings.ledger import Evidence, Ledger
from dualprof.analyses.findings.serial import Gaps
from dualprof.analyses.findings.teams import Teams
from dualprof.correlate import Timeline
from dualprof.model import Kind, Notice, Process, Window
from dualprof.progress import progress
from dualprof.store import count_damaged_events
from dualprof.units import plural

_LEAST_EVENTS_A_PROCESS = 250_000


@frozen
class Scan:
    """What only a process's timeline can tell, as plain values."""

    overlap: tuple[int, int] | None
    devices: tuple[Device, ...]
    damaged_events: int
    evidence: Evidence


class Search:
    """Gathers the evidence for findings, from windows in order."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._ledger = ledger = Ledger()
        self._teams = Teams(process, ledger) if Teams.matters(process) else None
        self._gaps = Gaps(process, ledger) if self._teams else None
        self._copies = Copies(process, ledger) if Copies.matters(process) else None
        self._readers = [reader for reader in (self._teams, self._gaps, self._copies) if reader]
        self._has_tasks = any(site.kind == Kind.TASK for site in process.sites.values())
        self._cutter = Cutter()
        self._until_ns = process.timeline_end_ns
        self._limited = False
        self.is_done = not self._readers

    def add(self, window: Window, *, may_be_cut: bool = False, is_enough: bool = False) -> None:
        cut_ns = self._process.timeline_end_ns
        if cut_ns is not None and cut_ns <= window.end_ns:
            window, self.is_done = self._cutter.cut(window, max(cut_ns, window.start_ns)), True
        elif is_enough and window.end_ns < self._process.end_ns:
            window, self.is_done = self._cutter.cut(window, window.end_ns), True
            self._until_ns, self._limited = window.end_ns, True
        elif self._has_tasks and (may_be_cut or cut_ns is not None):
            self._cutter.follow(window)
        for reader in self._readers:
            reader.add(window)

    def result(self, *, is_damaged: bool = False) -> Evidence:
        process, is_whole = self._process, self._until_ns is None
        if self._gaps and is_whole:
            self._gaps.finish(process.end_ns)
        if self._copies:
            self._copies.finish(saw_the_end=is_whole and process.complete and not is_damaged)
        team, running = (self._teams.largest, self._teams.running) if self._teams else (0, 0)
        return Evidence(self._ledger.losses(), team, self._until_ns, self._limited, running)


def scan_process(process: Process, most_events: int | None = None) -> Scan:
    """After `most_events` the search for findings stops. What must be exact is read to the end."""
    overlap = Overlap() if Overlap.matters(process) else None
    devices = DeviceUse(process) if DeviceUse.matters(process) else None
    exact = [reader for reader in (overlap, devices) if reader]
    search, timeline, shown = Search(process), Timeline(process), 0
    limit = most_events if most_events is not None and most_events < process.timeline_events else None
    with progress("Reading the timeline", limit if limit and not exact else process.timeline_events) as advance:
        for window in timeline if exact or not search.is_done else ():
            for reader in exact:
                reader.add(window)
            if not search.is_done:
                is_enough = limit is not None and timeline.events_read >= limit
                search.add(window, may_be_cut=limit is not None, is_enough=is_enough)
            if search.is_done and not exact:
                break
            advance(timeline.events_read - shown)
            shown = timeline.events_read
    return Scan(
        overlap.result() if overlap else None,
        tuple(devices.result()) if devices else (),
        timeline.damaged_events,
        search.result(is_damaged=bool(timeline.damaged_events or process.damaged_chunks)),
    )


def scan_processes(processes: Sequence[Process], most_events: int | None = None) -> list[Scan]:
    """`most_events` is for all of them together."""
    limit = None if most_events is None else max(most_events // max(len(processes), 1), _LEAST_EVENTS_A_PROCESS)
    if limit is not None and all(process.timeline_events <= limit for process in processes):
        limit = None
    scans = map_cached(f"scan-{limit}", partial(scan_process, most_events=limit), processes, Scan)
    # The file may have been damaged since a scan was stored, or where the scan did not read.
    return [
        evolve(scan, damaged_events=max(scan.damaged_events, count_damaged_events(process, processes)))
        for process, scan in zip(processes, scans, strict=True)
    ]


def damage_notices(scans: Sequence[Scan]) -> list[Notice]:
    damaged = sum(scan.damaged_events for scan in scans)
    return [Notice("damaged", f"damaged blocks of the timeline cost {plural(damaged, 'event')}")] if damaged else []
