"""What the threads spent their time on, by the samples."""

from collections.abc import Sequence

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


def has_counters(profiles: Sequence[Profile]) -> bool:
    sampled = [profile.process for profile in profiles if profile.process.sample_period_ns]
    return bool(sampled) and all(process.facts.get("counters") for process in sampled)


def sum_activity(profiles: Sequence[Profile], *, is_whole: bool = True) -> ActivityTimes:
    sums = [_of_process(profile, is_whole) for profile in profiles if profile.process.sample_period_ns]
    names = [name for name in (sums[0] if sums else ()) if name not in COUNTERS or has_counters(profiles)]
    return ActivityTimes(**{name: sum(own[name] for own in sums) for name in names})


def _of_process(profile: Profile, is_whole: bool) -> dict[str, int]:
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
        **{name: getattr(samples, name) for name in ("page_faults", *COUNTERS)},
    }
    sums = {name: int(column.sum()) for name, column in columns.items()}
    if is_whole and not process.paused_ns:  # The process's count also has what came after each thread's last sample.
        sums["page_faults"] = max(sums["page_faults"], process.number("page_faults"))
    return sums
