"""What a process's totals and facts say about its devices."""

import re
from collections import Counter

import numpy as np
from attrs import fields, frozen

from dualprof.model.columns import CUDA_STREAM, NO_STREAM, Column
from dualprof.model.format import DEVICE_KINDS, Kind
from dualprof.model.recording import Location, Process, Site

CUDA = "cuda"
"""The model of work that no directive launched."""
WARP = 32
SCHEDULERS = 4
"""Each multiprocessor has so many, with a quarter of its registers each."""
_REGISTER_UNIT = 256
_SHARED_UNIT = 128
CONSTRUCT_KINDS = (Kind.COMPUTE, Kind.DATA, Kind.IMPLICIT_DATA)
GCC_WAIT_NS = 60_000
"""What the host's time of one of GCC's kernels holds beside the kernel, as measured on an H200."""
_LAST_ACC_CONSTRUCT = 8  # acc_construct_t goes on with `wait`, `init` and the runtime's routines


def stream_name(stream: int) -> str:
    return {NO_STREAM: "synchronous", CUDA_STREAM: "CUDA streams", -1: "async"}.get(stream, f"async {stream}")


def has_cupti(process: Process) -> bool:
    """Whether all of its GPU's work is seen and timed, a library's too."""
    return process.facts.get("device_times") == "CUPTI"


def hides_kernels(process: Process) -> bool:
    """Whether it has a library whose kernels were not recorded."""
    return "cuda_library" in process.facts and not has_cupti(process)


def gcc_constructs(process: Process) -> set[Location]:
    return {
        site.location
        for site in process.sites.values()
        if site.kind == Kind.COMPUTE and (site.callee or "").startswith("GO")
    }


def offloaded_sites(process: Process) -> list[int]:
    """The constructs that went to a device, so that a thread in them is in the runtime, and not in the user's code."""
    if not process.has(Kind.KERNEL, Kind.UPLOAD, Kind.DOWNLOAD):
        return []
    counts: Counter[tuple[int, Location]] = Counter()
    for number, totals in process.totals.items():
        if (site := process.site(number)).model != CUDA:
            counts[site.kind, site.location] += totals.count
    # A kill may come between a construct's start and its kernel's.
    spare = 0 if process.complete else process.thread_count

    def ran_on_host(site: Site) -> bool:
        kernels = counts[Kind.KERNEL, site.location]
        return site.kind == Kind.COMPUTE and (not kernels or kernels + spare < counts[Kind.COMPUTE, site.location])

    return [number for number, site in process.sites.items() if site.kind in CONSTRUCT_KINDS and not ran_on_host(site)]


@frozen
class RuntimeShare:
    """The wall time of device constructs, less that of their kernels, copies, allocations and waits."""

    alone_ns: int = 0
    in_regions_ns: int = 0

    @property
    def total_ns(self) -> int:
        return self.alone_ns + self.in_regions_ns


def runtime_share(process: Process) -> RuntimeShare:
    constructs = set(offloaded_sites(process))
    places = {process.site(number).location for number in constructs}
    sums = [0, 0]
    for number, totals in process.totals.items() if constructs else ():
        site = process.site(number)
        in_team = 4 * totals.wall_ns < 3 * totals.time_ns  # Wall time is a thread's time over the size of its team.
        # libgomp reports a construct's mapping inside it, and NVIDIA's runtime around it.
        if number in constructs and not (site.kind == Kind.IMPLICIT_DATA and "vendor" not in site.attributes):
            sums[in_team] += totals.wall_ns
        elif site.kind in DEVICE_KINDS and site.model != CUDA and (site.location in places or _names_construct(site)):
            sums[in_team] -= totals.wall_ns
    return RuntimeShare(*(max(each, 0) for each in sums))


def _names_construct(operation: Site) -> bool:
    """A runtime that knows lines may give an operation the last of its construct's."""
    parent = operation.attributes.get("parent_construct")
    return "vendor" in operation.attributes and isinstance(parent, int) and parent <= _LAST_ACC_CONSTRUCT


@frozen
class Gpu:
    """Its limits are those of one multiprocessor."""

    multiprocessors: int
    generation: int  # the major number of its compute capability
    threads: int
    blocks: int
    registers: int
    shared_bytes: int
    reserved_bytes: int  # the shared memory that the driver adds to each block

    def occupancy(self, threads: Column, registers: Column, shared_bytes: Column) -> Column:
        """The share of its warps that blocks of these sizes can hold at once."""
        warps, most_warps = np.maximum(-(-threads // WARP), 1), max(self.threads // WARP, 1)
        by_registers = self.registers // SCHEDULERS // _rounded_up(registers * WARP, _REGISTER_UNIT) * SCHEDULERS
        by_memory = self.shared_bytes // _rounded_up(shared_bytes + self.reserved_bytes, _SHARED_UNIT)
        blocks = np.minimum(np.minimum(by_registers, most_warps) // warps, np.minimum(by_memory, self.blocks))
        return np.asarray(blocks * warps / most_warps)


def _rounded_up(sizes: Column, unit: int) -> Column:
    return np.asarray(np.maximum(-(-sizes // unit) * unit, 1))


def find_gpu(process: Process, number: int) -> Gpu | None:
    """By the driver's number."""
    limits = dict(re.findall(r"(\w+)=([0-9]{1,9})\b", process.facts.get(f"gpu.{number}.limits", "")))
    if not int(limits.get("multiprocessors", 0)):
        return None
    return Gpu(*(int(limits.get(each.name, 0)) for each in fields(Gpu)))
