"""What an MPI call costs, what matching a large job costs, and how true the savings are."""

import json
import shutil
import sqlite3
import statistics
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from benchmarks import tools
from benchmarks.analysis import MIB, MILLION, RANKS, seconds
from benchmarks.support import (
    DUALPROF,
    Command,
    Figure,
    Options,
    Run,
    Setup,
    execute,
    interleave,
    ratio,
    scratch_folder,
)
from tests.support import mpi as jobs
from tests.support.cluster import local_cluster

# Each planted cause with its kind of finding, and the percent by which the saving may be off.
PLANTED = {
    "imbalance": ("rank_imbalance", 10),
    "moving": ("rank_imbalance", 10),
    "region": ("rank_imbalance", 10),
    "late_sender": ("late_sender", 10),
    "late_receiver": ("late_receiver", 25),
    "small_messages": ("small_messages", 25),
}


def launch(mpi: str, ranks: int, command: Command, setup: Setup, *, advise: bool = False) -> tuple[Run, list[dict]]:
    """Also gives the findings, if they are asked for."""
    with scratch_folder() as folder:
        words = jobs.launcher(mpi, (ranks, command, {"LD_PRELOAD": "", **setup.environment}))
        run = execute(words, folder, {name: str(value) for name, value in jobs.settings(mpi).items()})
        assert not setup.leaves or any(folder.glob(setup.leaves)), "the tool was not attached"
        advice = json.loads(execute([DUALPROF, "advise", "--format", "json"], folder).stdout) if advise else {}
    return run, advice.get("findings", [])


def calls(options: Options) -> Iterator[Figure]:
    """One rank sends to itself, so that no other core's timing is in the figure."""
    command = [jobs.program("ring.c", "openmpi"), str(options.count)]
    setups = {"none": tools.no_tool(), "dualprof": tools.dualprof(), "eztrace": tools.eztrace("openmpi")}

    def run(setup: Setup) -> Run:
        return launch("openmpi", 1, command, setup)[0]

    runs = interleave({name: partial(run, setup) for name, setup in setups.items()}, options.rounds)
    times = {name: statistics.median(map(_printed, own)) for name, own in runs.items()}
    ours, theirs = times["dualprof"] - times["none"], times["eztrace"] - times["none"]
    detail = f"{ours:.0f} ns and {theirs:.0f} ns, on {times['none']:.0f} ns"
    yield Figure("added to an MPI call, over what EZTrace adds", ratio(ours, theirs), 0.5, detail)


def _printed(run: Run) -> float:
    return next(float(line) for line in run.stdout.splitlines() if line[:1].isdigit())


def matching(options: Options) -> Iterator[Figure]:
    """The ranks are recorded in turn on a stand-in library, and then given one start."""
    each = max(round(10 * MILLION * options.scale / RANKS), 1)
    job = {"SLURM_JOB_ID": "1", "SLURM_STEP_ID": "0", "SLURM_NTASKS": str(RANKS), "SLURM_NNODES": "1"}
    program = jobs.on_standin("ring.c", "-DMPICH")
    with scratch_folder() as folder:
        for rank in range(RANKS):
            execute([program, str(each)], folder, {**job, **tools.dualprof().environment, "SLURM_PROCID": str(rank)})
        with closing(sqlite3.connect(folder / "trace.db")) as trace, trace:
            for column in ("started_ns", "started_monotonic_ns"):
                trace.execute(f"UPDATE processes SET {column} = (SELECT min({column}) FROM processes)")
        shutil.copy(folder / "trace.db", folder / "copy.db")
        command = [DUALPROF, "summarize", "--format", "json"]
        here = execute(command, folder)
        with local_cluster(folder) as cluster:
            on_dask = execute([*command, "copy.db", "--scheduler", cluster.scheduler_address], folder)
    matched, cpu = json.loads(here.stdout)["mpi"]["matched"], f"{here.cpu_ns / 1e9:.0f} s of CPU"
    yield Figure(f"seconds to summarize {RANKS:,} ranks, {each * RANKS:,} messages", seconds(here), 60, cpu)
    yield Figure("    MiB", here.peak_bytes / MIB, 1024)
    yield Figure("    messages left unmatched", each * RANKS - matched, 0)
    yield Figure("    seconds on two Dask workers", seconds(on_dask), None)
    yield Figure("    results that differ on Dask", int(on_dask.stdout != here.stdout), 0)


def _leads(findings: list[dict], kind: str) -> bool:
    return bool(findings) and findings[0]["kind"] == kind


def savings(options: Options) -> Iterator[Figure]:
    """A saving is held against what the repair gains without the profiler, each from the quickest run."""
    plain = Setup({"OMP_WAIT_POLICY": "passive"})
    setup = Setup({**tools.dualprof().environment, **plain.environment})
    for mpi in jobs.MPIS:
        for cause, (kind, limit) in PLANTED.items():
            program = jobs.program("planted.c", mpi, "-fopenmp")
            slow, repaired = (
                [launch(mpi, 2, [program, cause, variant], setup, advise=True) for _ in range(options.rounds)]
                for variant in ("slow", "repaired")
            )
            before, after = (
                min(_printed(launch(mpi, 2, [program, cause, variant], plain)[0]) for _ in range(options.rounds))
                for variant in ("slow", "repaired")
            )
            firsts = [(_printed(run), found[0]["saving_ns"]) for run, found in slow if _leads(found, kind)]
            gain, saving = before - after, min(firsts, default=(0, 0))[1]
            wrong = [
                f"first {found[0]['kind'] if found else 'nothing'}" for _, found in slow if not _leads(found, kind)
            ]
            wrong += [f"left {found[0]['kind']}" for _, found in repaired if found]
            detail = f"{saving / 1e6:.1f} of {gain / 1e6:.1f} ms"
            yield Figure(f"{mpi}, {cause}: percent off", abs(100 * (ratio(saving, gain) - 1)), limit, detail)
            yield Figure("    runs where it is not first, or its repair has a finding", len(wrong), 0, ", ".join(wrong))


SECTIONS = {"mpi-calls": calls, "mpi-matching": matching, "mpi-savings": savings}
