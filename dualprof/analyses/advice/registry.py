"""Every kind of finding. docs/advice.md defines them."""

from dualprof.analyses.advice.cause import Cause
from dualprof.analyses.advice.code import io, page_faults, spinning
from dualprof.analyses.advice.data import repeated_alloc, same_content, unused
from dualprof.analyses.advice.devices import device_idle, narrow_kernel, pageable_transfer
from dualprof.analyses.advice.ranks import causes as ranks
from dualprof.analyses.advice.ranks import uneven
from dualprof.analyses.advice.tasks import task_chain, task_overhead
from dualprof.analyses.advice.threads import contention, imbalance, serial, small_regions

CAUSES: tuple[type[Cause], ...] = (
    small_regions.SmallRegions,
    imbalance.Imbalance,
    contention.Contention,
    serial.Serial,
    page_faults.PageFaults,
    io.InputOutput,
    spinning.Spinning,
    task_chain.TaskChain,
    task_overhead.TaskOverhead,
    same_content.DuplicateTransfer,
    same_content.RoundTrip,
    repeated_alloc.RepeatedAlloc,
    unused.UnusedAlloc,
    unused.UnusedTransfer,
    ranks.RankImbalance,
    uneven.UnevenRanks,
    ranks.LateSender,
    ranks.LateReceiver,
    ranks.SmallMessages,
    narrow_kernel.NarrowKernel,
    pageable_transfer.PageableTransfer,
    device_idle.HostIdle,
    device_idle.LaunchIdle,
)
