"""What launching a kernel many times costs, and which of two fixes removes it: fewer launches, or queuing them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import ClassVar

from attrs import frozen

from dualprof.analyses.advice.cause import Study
from dualprof.analyses.advice.devices.turns import OnDevice, Timed
from dualprof.analyses.advice.evidence import amount, event_cost_ns
from dualprof.model import DEVICE_KINDS, Kind, Location, Process, Timing, Totals
from dualprof.model.offload import CUDA, GCC_WAIT_NS, gcc_constructs, has_cupti, hides_kernels

_MIN_COUNT = 50
_SHORT_KERNEL_NS = 50_000
_SCALARS_BYTES = 1024
# These were measured with GCC on an H200.
_LONGEST_LAUNCH_NS = 400_000  # three times OpenACC's
_LONGEST_GCC_OPENMP_LAUNCH_NS = 1_500_000
_WITHOUT_CUPTI = 0.9  # of a launch's time under CUPTI, what it takes alone


@frozen(kw_only=True)
class Launches(OnDevice):
    """It counts those after which the host waited, only to launch another kernel."""

    CALL_NS: ClassVar[int] = 5000  # what the driver needs to queue one
    idle_ns: int = amount()  # of the device, before and after them, while the host was in the runtime
    hidden_ns: int = amount()  # what of that would go if the host did not wait


@frozen
class LaunchCost:
    site: int
    count: int
    work_ns: int
    fused_ns: int  # what one launch in place of all saves; 0 for a kernel that is not short
    queued_ns: int = 0  # what queuing them saves
    waits: int = 0  # the launches that this concerns
    is_doubtful: bool = False  # the construct may only have waited for work that was not seen

    @property
    def calls_for_queuing(self) -> bool:
        """That takes one clause, so it is the advice wherever it gets a good part of the gain."""
        return self.waits >= _MIN_COUNT and 3 * self.queued_ns >= self.fused_ns


def launch_costs(study: Study) -> Iterator[LaunchCost]:
    """Copies and allocations of arrays are left to their own findings."""
    process = study.process
    seen = {process.site(each.site).location: Launches(site=each.site) for each in study.of(Timed)}
    for each in study.of(Launches):  # A construct has a site for each of its callers.
        seen[process.site(each.site).location] += each
    sums: dict[tuple[Location, int], Totals] = defaultdict(Totals)
    kernels, under_gcc = {}, gcc_constructs(process)
    for number, totals in process.totals.items():
        site = process.site(number)
        if site.model == CUDA or not (site.kind == Kind.COMPUTE or site.kind in DEVICE_KINDS):
            continue
        sums[site.location, site.kind if site.kind in (Kind.COMPUTE, Kind.KERNEL, Kind.DEVICE_INIT) else 0] += totals
        if site.kind == Kind.KERNEL and process.timing(number) in (Timing.DEVICE, Timing.HOST):
            kernels[site.location] = number
    for location, number in kernels.items():
        parts = (sums[location, kind] for kind in (Kind.KERNEL, Kind.COMPUTE, 0, Kind.DEVICE_INIT))
        if sums[location, Kind.KERNEL].count >= _MIN_COUNT:
            yield _cost(process, number, seen.get(location), location in under_gcc, *parts)


def _cost(
    process: Process,
    site: int,
    seen: Launches | None,
    under_gcc: bool,
    kernel: Totals,
    compute: Totals,
    moves: Totals,
    start: Totals,
) -> LaunchCost:
    count, short_ns = kernel.count, _SHORT_KERNEL_NS
    if kernel.device_count:
        work = kernel.device_ns * count // kernel.device_count
    else:
        work = max(kernel.wall_ns - Launches.CALL_NS * count, kernel.wall_ns // 2)
        short_ns += GCC_WAIT_NS * under_gcc
    spent = compute.wall_ns
    if moves.bytes > _SCALARS_BYTES * count:  # Hashing them, too, takes place inside the construct.
        spent = 0 if process.facts.get("hash") == "1" else spent - moves.wall_ns
    spent = max(spent - start.wall_ns, kernel.wall_ns)
    lost = spent - work - 2 * (count + compute.count) * event_cost_ns(process) if work < short_ns * count else 0
    own = _WITHOUT_CUPTI if has_cupti(process) else 1
    # `nowait` queues no chain of kernels: GCC runs each at once, and LLVM once the one that it depends on has ended.
    is_openmp = process.site(site).model == "openmp"
    if seen:  # While the device ran other work, the construct lost nothing.
        queued = 0 if is_openmp else round(own * seen.hidden_ns)
        return LaunchCost(site, count, work, round(own * min(lost, seen.idle_ns)), queued, seen.count * bool(queued))
    longest_ns = _LONGEST_GCC_OPENMP_LAUNCH_NS if under_gcc and is_openmp else _LONGEST_LAUNCH_NS
    is_doubtful = lost > longest_ns * count or (lost > 0 and hides_kernels(process))
    return LaunchCost(site, count, work, round(own * lost), is_doubtful=is_doubtful)
