"""What the threads spent their time on, by the samples."""

from attrs import frozen

from dualprof.analyses.hotspots.profile import Profile
from dualprof.model import NONE
from dualprof.model.samples import COUNTERS, Activity


@frozen
class ActivityTimes:
    """Summed over threads. The times do not overlap, and what was not observable is None."""

    user_ns: int | None = None
    kernel_ns: int | None = None  # for the program's own code, apart from input and output
    runtime_ns: int | None = None  # on a CPU, so a thread that sleeps while it waits adds none
    mpi_ns: int | None = None
    io_ns: int | None = None
    asleep_ns: int | None = None
    preempted_ns: int | None = None
    page_faults: int | None = None
    cycles: int | None = None
    instructions: int | None = None
    cache_misses: int | None = None


def activity_of(profile: Profile, is_whole: bool) -> dict[str, int]:
    """The fields of `ActivityTimes` that were observable."""
    samples, process = profile.samples, profile.process
    own, runtime, mpi, io = (samples[profile.activity == each] for each in Activity)
    columns = {
        "user_ns": own.user,
        "kernel_ns": own.kernel,
        "runtime_ns": runtime.cpu,
        "mpi_ns": mpi.cpu + mpi.asleep * (mpi.thread != NONE),  # MPI's own threads sleep all the time.
        "io_ns": io.cpu + io.asleep,
        "asleep_ns": own.asleep,
        "preempted_ns": samples.preempted,
        **{name: getattr(samples, name) for name in ("page_faults", *(COUNTERS if profile.has_counters else ()))},
    }
    sums = {name: int(column.sum()) for name, column in columns.items()}
    if is_whole and not process.paused_ns:  # The process's count also has what came after each thread's last sample.
        sums["page_faults"] = max(sums["page_faults"], process.number("page_faults"))
    return sums
