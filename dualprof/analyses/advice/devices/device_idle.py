"""The GPU waits for the host: for its own code between two operations, or for it to make one launch after another."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from attrs import evolve, frozen

from dualprof.analyses.advice.cause import Cause, Study
from dualprof.analyses.advice.devices.launches import launch_costs
from dualprof.analyses.advice.devices.turns import OnDevice, Turns
from dualprof.analyses.advice.evidence import Ledger, amount
from dualprof.analyses.advice.wording import Case, place, times
from dualprof.analyses.hotspots.stretches import by_function, in_words
from dualprof.correlate.paths import call_paths
from dualprof.model import DEVICE_KINDS, Location, Process, Site, among
from dualprof.model.offload import CONSTRUCT_KINDS, CUDA
from dualprof.model.samples import Activity
from dualprof.store.samples import read_samples
from dualprof.units import duration

_SHORTEST_NS = 50_000  # less is the way from one construct to the next


@frozen(kw_only=True)
class HostGap(OnDevice):
    """The host's own code ran before an operation, with the device idle."""

    previous: int  # the site of the operation before
    time_ns: int = amount()
    serial_ns: int = amount()  # the part outside parallel regions
    awaited_ns: int = amount()  # the device's work since the last such gap, as far as the host only waited for it


@frozen(kw_only=True)
class HostCode(OnDevice):
    """The samples that fell into the gaps before a site's operations."""

    frame: int
    time_ns: int = amount()


class HostGaps:
    def __init__(self, process: Process, ledger: Ledger) -> None:
        self._ledger = ledger
        samples = read_samples(process)[0]
        self._samples = samples[~among(samples.kind, (*CONSTRUCT_KINDS, *DEVICE_KINDS))]

    def note(self, turns: Turns) -> None:
        rows = np.flatnonzero(turns.host >= _SHORTEST_NS)
        if not len(rows):
            return
        after = turns.work[rows]
        self._ledger.add(
            HostGap,
            site=after.site,
            previous=turns.before.site[rows],
            count=np.ones(len(rows)),
            time_ns=turns.host[rows],
            serial_ns=turns.serial[rows],
            awaited_ns=np.diff(np.append(0, np.cumsum(turns.awaited))[rows], prepend=0),
        )
        since = after.start - turns.idle[rows]
        samples = self._samples[slice(*np.searchsorted(self._samples.time, [since[0], after.start[-1]]))]
        gap = np.searchsorted(since, samples.time, side="right") - 1
        inside = (samples.time < after.start[gap]) & (samples.thread == after.thread[gap])
        times = (samples.cpu + samples.asleep)[inside]
        self._ledger.add(HostCode, site=after.site[gap[inside]], frame=samples.frame[inside], time_ns=times)


def _code_by_place(study: Study) -> dict[Location, str]:
    found, paths = defaultdict(list), call_paths([study.process])[0]
    for each in study.of(HostCode):
        if (path := paths.of(each.frame)).activity != Activity.RUNTIME:
            found[study.process.site(each.site).location].append((path, each.time_ns))
    return {location: in_words(by_function(times)) for location, times in found.items()}


@frozen(kw_only=True)
class HostIdle(Cause):
    kind = "device_idle"
    load = "end"  # A rank that is ahead waits for the others between its constructs.
    previous: int
    code: str  # the functions that ran, if samples show them
    time_ns: int = amount()
    overlap_ns: int = amount()

    @classmethod
    def find(cls, study: Study) -> Iterator["HostIdle"]:
        """Code that a team already shares is only charged with what overlapping it would hide."""
        code = _code_by_place(study) if study.of(HostCode) else {}
        for gap in study.of(HostGap):
            names = code.get(study.process.site(gap.site).location, "")
            overlap_ns = min(gap.time_ns, gap.awaited_ns)
            found = cls(site=gap.site, previous=gap.previous, count=gap.count, code=names, time_ns=gap.time_ns)
            yield evolve(found, overlap_ns=overlap_ns, saving_ns=max(gap.serial_ns, overlap_ns))

    @property
    def aspect(self) -> str:
        return "host code"

    def describe(self, case: Case) -> tuple[str, str]:
        what = "call" if case.site.model == CUDA else "construct"
        each = f" ({self.count:,} times {case.each(self.time_ns)})" if self.count > 1 else ""
        before = self.before(case.process, self.previous)
        since = "its previous run" if before == case.site.location else f"the work {place(before)}"
        code = f": {self.code}" if self.code else ""
        later = "a stream" if case.site.model == CUDA else case.clause("nowait", "async")
        return (
            f"The GPU is idle for {duration(self.time_ns)}{each} before this {what}, while the host runs its own code "
            f"since {since}{code}. The saving is that of taking this code out of the GPU's way.",
            f"Move that code to the GPU, or run it less often. If it does not need the results of the work before "
            f"it, queue that work with {later} and wait only afterwards, which hides {duration(self.overlap_ns)} of "
            "it. Results change if the host uses the data before that wait.",
        )


@frozen(kw_only=True)
class LaunchIdle(Cause):
    kind = "device_idle"
    launches: int = amount()
    work_ns: int = amount()
    fused_ns: int = amount()

    @classmethod
    def find(cls, study: Study) -> Iterator["LaunchIdle"]:
        for cost in launch_costs(study):
            if cost.calls_for_queuing:
                found = cls(site=cost.site, count=cost.waits, saving_ns=cost.queued_ns, launches=cost.count)
                yield evolve(found, work_ns=cost.work_ns, fused_ns=cost.fused_ns)

    @property
    def aspect(self) -> str:
        return "synchronous launches"

    def shared_fix(self, site: Site) -> str:
        """They must all go on one queue."""
        return "queuing"

    def describe(self, case: Case) -> tuple[str, str]:
        queue = "Add `async`, so that the next launch overlaps this kernel"
        if case.has("async"):
            queue = "Drop the wait after this kernel, so that the next launch overlaps it"
        fused = f" Fusing the launches into one would save {duration(self.fused_ns)}." * (
            self.fused_ns > self.saving_ns
        )
        return (
            f"This kernel works for {duration(self.work_ns / max(self.launches, 1))}. The host waits for it "
            f"{times(self.count)} before it prepares the next launch, and the GPU is idle meanwhile.",
            f"{queue}, and wait only where the host needs a result. Results change if anything uses its data before "
            f"that wait, or from another queue.{fused}",
        )
