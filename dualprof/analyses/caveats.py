"""What a reader must know to trust a run's figures: what was lost, cut short, or could not be observed."""

from collections.abc import Iterator, Sequence

from dualprof.analyses.binding import TeamSizes, find_crowding
from dualprof.analyses.mpi.deadlock import describe_circle, find_standstill, named_ranks
from dualprof.model import WORK_KINDS, Kind, Notice, Process, Recording, Timing
from dualprof.model.offload import GCC_WAIT_NS, gcc_constructs, has_cupti, hides_kernels
from dualprof.units import duration, plural

GPU_TIMES_HINT = "record with `run --gpu-times` or DUALPROF_CUPTI=1"
_MANY_LAUNCHES = 50
_LONGEST_TOLD_CIRCLE = 4
_REFUSALS = ("never", "error", "impossible")
# What is missing if a runtime refuses all these callbacks.
_NEEDS = {
    "parallel regions": ("parallel_begin",),
    "each thread's part of a region": ("implicit_task",),
    "loops, sections and single": ("work",),
    "barriers and other waits": ("sync_region",),
    "tasks": ("task_create",),
    "task dependences": ("dependences",),
    "masked": ("masked",),
    "locks and critical sections": ("mutex_acquire",),
    "target constructs": ("target_emi", "target"),
    "transfers": ("target_data_op_emi", "target_data_op"),
    "kernels": ("target_submit_emi", "target_submit"),
}
# By whether the process exited, and whether it is alive.
_WHY_UNFINISHED = {
    (False, True): ("running", "still running; the figures go up to the last event"),
    (False, None): ("unfinished", "unfinished, or still running on its host; the figures go up to the last event"),
    (False, False): ("unfinished", "unfinished (a signal or exec ended it); open spans end at the last event"),
    (True, False): ("unfinished", "exited inside a construct; its unfinished spans end at the exit"),
}
_RECORD_FAULTS = {
    "reversed": "ended before they began and are left out",
    "unmatched": "matched no operation and are left out",
    "dropped": "were dropped by the driver",
    "empty": "(or buffers) were empty",
    "late": "arrived late",
    "unordered": "arrived out of order",
}


def list_caveats(recording: Recording, teams: Sequence[TeamSizes] = ()) -> list[Notice]:
    """`teams` has each process's, if the timeline was read."""
    processes = recording.processes
    notices = [
        *_unfinished(recording),
        *_lost(processes),
        *recording.notices,
        *(notice for process in processes for notice in process.notices),
        *_empty(processes),
        *_crowded(processes, teams),
        *_missing_ranks(processes),
        *_hosts(processes),
        *_device_records(processes),
        *_gpu_times(processes),
        *_not_observable(processes),
    ]
    recorded_codes = {notice.code for process in processes for notice in process.notices}
    # Every rank says the same in its own words; once is enough.
    unique = {notice.code if notice.code in recorded_codes else notice: notice for notice in reversed(notices)}
    return sorted(unique.values(), key=notices.index)


def _named(processes: Sequence[Process]) -> str:
    more = f" and {len(processes) - 3:,} more" if len(processes) > 3 else ""
    return ", ".join(process.label for process in processes[:3]) + more


def _unfinished(recording: Recording) -> Iterator[Notice]:
    processes, status = recording.processes, recording.suggest("status")
    for state, (code, reason) in _WHY_UNFINISHED.items():
        if found := [each for each in processes if not each.complete and (each.exited, each.alive) == state]:
            yield Notice(code, f"{_named(found)}: {reason}. {status} shows where each thread is")
    if any(not each.exited for each in processes) and (
        circles := find_standstill(processes, recording.started_ns).circles
    ):
        shortest = min(circles, key=len)
        circle = describe_circle(shortest) if len(shortest) <= _LONGEST_TOLD_CIRCLE else named_ranks(shortest)
        yield Notice("deadlock", f"the job is deadlocked: {circle}. {status} shows their calls")


def _lost(processes: Sequence[Process]) -> Iterator[Notice]:
    ends = [process.timeline_end_ns for process in processes if process.timeline_end_ns is not None]
    if ends:
        dropped = plural(sum(process.dropped_events for process in processes), "event")
        whole = duration(max(process.end_ns for process in processes))
        if any(notice.code == "storage" for process in processes for notice in process.notices):
            rest = "No more could be written"
        else:
            rest = "Counts, times and bytes are exact for the whole run; DUALPROF_MAX_SIZE sets the timeline's budget"
        kept = any(process.timeline_events for process in processes)
        covered = f"covers the first {duration(min(ends))} of {whole}" if kept else f"covers none of the {whole}"
        yield Notice("timeline_cut", f"the timeline {covered}, and leaves out {dropped}. {rest}")
    if damaged := sum(process.damaged_chunks for process in processes):
        yield Notice("damaged", f"{plural(damaged, 'damaged block')} of the recording had to be left out")


def _empty(processes: Sequence[Process]) -> Iterator[Notice]:
    if any(process.totals for process in processes):
        return
    if any(process.paused_ns for process in processes):
        reason = "recording was paused whenever one ran"
    elif any(process.notices or process.damaged_chunks for process in processes):
        reason = "the other warnings give the cause"
    else:
        reason = "the program started its runtime but ran none. `dualprof doctor PROGRAM` says what can be seen"
        if any(process.sample_period_ns for process in processes):
            reason = f"all time is serial, and only the samples show what it is; {reason}"
    yield Notice("empty", f"no construct was recorded: {reason}")


def _crowded(processes: Sequence[Process], teams: Sequence[TeamSizes]) -> Iterator[Notice]:
    if case := find_crowding(processes, teams):
        yield Notice(
            "shared_core",
            f"{case.threads} threads share {plural(case.cpu_count, 'core')} (CPUs {case.cpus} of {case.host}), so "
            "their waits include waiting for a core; check OMP_NUM_THREADS, OMP_PLACES and the launcher's binding",
        )


def _missing_ranks(processes: Sequence[Process]) -> Iterator[Notice]:
    """One rank alone is what was asked for, by --rank or by naming its file."""
    ranks = {process.rank for process in processes if process.rank is not None}
    size = max((process.number("job_size") for process in processes), default=0)
    if 1 < len(ranks) < size:
        first = next(rank for rank in range(size) if rank not in ranks)
        yield Notice(
            "missing_ranks",
            f"only {len(ranks):,} of the job's {size:,} ranks are here; rank {first} is the first that ran no "
            "construct, was not recorded, or wrote to another file",
        )


def _hosts(processes: Sequence[Process]) -> Iterator[Notice]:
    hosts = {process.host: process.number("clock_error_us") for process in processes}
    if len(hosts) < 2:
        return
    if all(hosts.values()):
        error = f"at most {duration(sum(sorted(hosts.values())[-2:]) * 1000)}, by their kernels' own bounds"
    else:
        error = "the difference between their clocks, which is unknown because not all are synchronized"
    yield Notice("clock_alignment", f"{len(hosts)} hosts are aligned by wall time; the error is {error}")


def _device_records(processes: Sequence[Process]) -> Iterator[Notice]:
    counts = {
        fault: sum(process.number(f"device_records.{fault}") for process in processes) for fault in _RECORD_FAULTS
    }
    if faults := [f"{count:,} {_RECORD_FAULTS[fault]}" for fault, count in counts.items() if count]:
        yield Notice("device_records", f"of the device's records, {'; '.join(faults)}")
    timed = [
        totals
        for process in processes
        for site, totals in process.totals.items()
        if totals.device_count or (has_cupti(process) and process.site(site).kind in WORK_KINDS)
    ]
    if missing := sum(max(totals.count - totals.device_count, 0) for totals in timed):
        yield Notice("device_times", f"device times leave out {plural(missing, 'operation')} with no usable record")
    if any(not each.clocks and any(totals.device_count for totals in each.totals.values()) for each in processes):
        yield Notice(
            "device_clock", "the runtime offers no device clock, so device work is placed only roughly in time"
        )


def _gpu_times(processes: Sequence[Process]) -> Iterator[Notice]:
    """Where CUPTI was tried and failed, the recorder has given the reason."""
    if any(has_cupti(each) or any(notice.code == "no_cupti" for notice in each.notices) for each in processes):
        return
    if any(process.number("cupti") for process in processes):
        yield Notice("no_cupti", "--gpu-times had no effect: the program started no NVIDIA GPU")
        return
    unseen = sorted(
        {f"the kernels of {each.facts['cuda_library']} are not seen" for each in processes if hides_kernels(each)}
    )
    work = (each.timing(site) for each in processes for site in each.totals if each.site(site).kind in WORK_KINDS)
    reasons = ["queued work has no times"] * (Timing.ENQUEUE in work) + unseen[:1]
    if any(map(_times_launches, processes)):
        reasons.append("short kernels are timed with their launch, which can take ten times as long")
    if reasons:
        yield Notice("gpu_times", f"{', and '.join(reasons)}; on an NVIDIA GPU, {GPU_TIMES_HINT}")


def _times_launches(process: Process) -> bool:
    places = gcc_constructs(process)
    return any(
        totals.count >= _MANY_LAUNCHES and totals.time_ns < 10 * GCC_WAIT_NS * totals.count
        for number, totals in process.totals.items()
        if (site := process.site(number)).kind == Kind.KERNEL
        and site.location in places
        and process.timing(number) == Timing.HOST
    )


def _not_observable(processes: Sequence[Process]) -> Iterator[Notice]:
    sites = {site for process in processes for site in process.sites.values()}
    missing = []
    if any(site.callee and site.callee.startswith("GOMP_parallel") for site in sites):
        missing.append("static loops, master and masked, which GCC compiles inline (their time is in their region)")
    if any(site.kind == Kind.SINGLE and site.timing == "none" for site in sites):
        missing.append("the end and time of a single under GCC, where the source shows no barrier after it")
    for what, callbacks in _NEEDS.items():
        if any(all(process.facts.get(f"callback.{name}") in _REFUSALS for name in callbacks) for process in processes):
            missing.append(f"{what}, which this runtime does not report")
    if missing:
        yield Notice("not_observable", f"not observable: {'; '.join(missing)}")
    gcc_computes = any(site.kind == Kind.COMPUTE and (site.callee or "").startswith("GO") for site in sites)
    if gcc_computes and not any(site.kind == Kind.KERNEL for site in sites):
        yield Notice(
            "on_host",
            "no kernels or transfers: the compute constructs ran on the host, not on a device, "
            "and count as serial time outside parallel regions",
        )
