"""Jobs of several ranks and hosts, node-local spools, and CPU binding."""

import os
import shutil
import signal
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dualprof.analyses.binding import cpu_mask, find_crowding
from dualprof.analyses.breakdown import split_process
from dualprof.analyses.ranks import compare_ranks, merge_ranks
from dualprof.model import Process, Thread
from dualprof.store import parts
from tests.support.jobs import QUIET, both_runtimes, messages, preloading, program, region_count, warnings_in
from tests.support.profiling import LIBRARY, cli, cli_json, execute, record, summary, warning_codes
from tests.support.toolchains import require

MPIRUN = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
RUN = [sys.executable, "-m", "dualprof", "run", "--"]
LAUNCHERS = {
    "open-mpi-4": "OMPI_COMM_WORLD_RANK={rank} OMPI_COMM_WORLD_SIZE=3 OMPI_MCA_ess_base_jobid={step}",
    "pmix": "PMIX_RANK={rank} PMIX_NAMESPACE=job@{step}",
    "pmi": "PMI_RANK={rank} PMI_SIZE=3 PMI_KVSNAME=kvs_{step}",
    "slurm": "SLURM_PROCID={rank} SLURM_JOB_ID=77 SLURM_STEP_ID={step} SLURM_NTASKS=3 SLURM_NNODES=1",
    "old-slurm": "SLURM_PROCID={rank} SLURM_JOBID=77 SLURM_STEPID={step}",
    "slurm-pmi2": "SLURM_PROCID={rank} PMI_RANK={rank} PMI_JOBID=77 SLURM_JOB_ID=77 SLURM_STEP_ID={step}",
    "pals": "PALS_RANKID={rank} PALS_APID=ab-{step} PALS_LOCAL_SIZE=1",
    "intel": "PMI_RANK={rank} PMI_SIZE=3 MPI_LOCALNRANKS=1 I_MPI_HYDRA_UUID=ab-{step}",
    "flux": "FLUX_TASK_RANK={rank} FLUX_JOB_SIZE=3 FLUX_JOB_ID=f{step} SLURM_PROCID=0 SLURM_JOB_ID=77 SLURM_STEP_ID=0",
    "mpirun-in-slurm": "PMIX_RANK={rank} PMIX_NAMESPACE={step} SLURM_PROCID=0 SLURM_JOB_ID=77 SLURM_STEP_ID=0",
}


def launched(launcher, rank, step=0):
    return dict(pair.split("=") for pair in LAUNCHERS[launcher].format(rank=rank, step=step).split())


def on_host(name):
    return {**preloading("other_host.c"), "FAKE_HOST": name}


def ranks_of(found):
    return [process.rank for process in found.processes]


def mpi_program(compiler):
    require("mpirun.openmpi")
    flags = subprocess.check_output(["mpicc.openmpi", "--showme"], text=True).split()[1:]
    return program("rank.c", compiler, "-DWITH_MPI", *flags)


@pytest.mark.parametrize(("compiler", "way"), [("gcc", RUN), ("clang", ["-x", f"LD_PRELOAD={LIBRARY}"])])
def test_twelve_ranks_of_open_mpi(tmp_path, compiler, way):
    done = execute([*MPIRUN, "-n", 12, *way, mpi_program(compiler), 10, 1500], tmp_path, {"OMP_NUM_THREADS": 2})
    assert len(warnings_in(done)) == 1
    assert os.listdir(tmp_path) == ["trace.db"]
    found = summary(tmp_path)
    assert (found.run, found.complete, ranks_of(found), region_count(found)) == (1, True, list(range(12)), 78)
    assert (found.ranks.count, found.ranks.slowest) == (12, 10)
    assert found.ranks.active.min_ns < found.ranks.active.mean_ns < 1.5e9 <= found.ranks.active.max_ns
    assert "12 ranks; the slowest is rank 10" in cli(tmp_path, "summarize").stdout
    one = cli_json(tmp_path, "summarize", "--rank", 11)
    assert [process["rank"] for process in one["processes"]] == [11]
    assert max(row["count"] for row in one["constructs"]) == 12
    assert "from 0 to 11" in cli(tmp_path, "summarize", "--rank", 12, status=2).stderr


def test_each_mpirun_of_a_recorded_script_is_a_run(tmp_path):
    require("mpirun.openmpi")
    step = f"{' '.join(MPIRUN)} -n 2 '{program('rank.c')}'"
    cli(tmp_path, "run", "sh", "-c", f"{step} 1; {step} 5")
    assert [(ranks_of(summary(tmp_path, run)), region_count(summary(tmp_path, run))) for run in (1, 2)] == [
        ([0, 1], 2),
        ([0, 1], 10),
    ]


@pytest.mark.optin
@pytest.mark.parametrize("hosts", [[], ["-launcher", "fork", "-hosts", "localhost,127.0.0.1"]])
def test_real_mpich(tmp_path, hosts):
    if not shutil.which("mpiexec.hydra"):
        pytest.skip("needs MPICH")
    for way in (RUN, ["-env", "LD_PRELOAD", LIBRARY]):
        execute(["mpiexec.hydra", *hosts, "-n", 4, *way, program("rank.c"), 1], tmp_path)
    assert [ranks_of(summary(tmp_path, run)) for run in (1, 2)] == [[0, 1, 2, 3]] * 2


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_two_steps_are_two_runs_even_under_one_inherited_id(tmp_path, launcher):
    for rank in range(3):
        for step in range(2):
            variables = {**launched(launcher, rank, step), "DUALPROF_RUN": f"{rank}:{tmp_path}"}
            record([program("rank.c"), 10**step], tmp_path, variables)
    found = [summary(tmp_path, number) for number in (1, None)]
    assert [(each.run, ranks_of(each), region_count(each)) for each in found] == [(1, [0, 1, 2], 3), (2, [0, 1, 2], 30)]


@pytest.mark.parametrize("launcher", ["intel", "flux"])
def test_ranks_on_two_hosts_are_one_run(tmp_path, launcher):
    for rank, host in enumerate(("one", "one", "two")):
        record([program("rank.c"), 1], tmp_path, {**launched(launcher, rank), **on_host(host)})
    assert (summary(tmp_path).run, ranks_of(summary(tmp_path))) == (1, [0, 1, 2])


def test_missing_ranks_are_named(tmp_path):
    for rank in (0, 2):
        record([program("rank.c"), 1], tmp_path, launched("slurm", rank))
    assert "2 of the job's 3 ranks are here; rank 1 " in messages(summary(tmp_path), "missing_ranks")
    record([program("rank.c"), 1], tmp_path, launched("slurm", 1))
    assert "missing_ranks" not in warning_codes(summary(tmp_path))


def test_without_a_job_id_the_launching_process_names_the_job(tmp_path):
    ranks = f"for rank in 0 1; do PMI_RANK=$rank PMI_SIZE=2 sh -c \"'{program('rank.c')}' 1; :\"; done; :"
    for _ in range(2):
        record(["sh", "-c", ranks], tmp_path)
    assert [ranks_of(summary(tmp_path, run)) for run in (1, 2)] == [[0, 1]] * 2


@pytest.mark.parametrize("step", [{}, {"SLURM_STEP_ID": 4294967290}, {"SLURM_STEP_ID": 0, "SLURM_NTASKS": 1}])
def test_programs_of_a_batch_script_or_an_interactive_shell_are_separate_runs(tmp_path, step):
    for _ in range(2):
        record([program("rank.c"), 1], tmp_path, {"SLURM_JOB_ID": 7, "SLURM_PROCID": 0, "SLURM_NTASKS": 4, **step})
    assert summary(tmp_path).run == 2


@both_runtimes
def test_hosts_share_no_database_and_are_aligned_by_wall_time(tmp_path, compiler):
    for rank in range(4):
        variables = {**launched("slurm", rank), "SLURM_NNODES": 2, **on_host(f"node{rank // 2}.example"), **QUIET}
        assert record([program("rank.c", compiler), 5, 500 * (rank == 2)], tmp_path, variables).stderr == ""
    assert os.listdir(tmp_path) == ["trace.db.parts"]
    found = summary(tmp_path)
    assert (ranks_of(found), region_count(found), found.complete, found.ranks.slowest) == ([0, 1, 2, 3], 20, True, 2)
    assert [process.host for process in found.processes] == ["node0.example"] * 2 + ["node1.example"] * 2
    assert "2 hosts are aligned by wall time; the error is" in messages(found, "clock_alignment")
    assert found.wall_ns >= sum(process.wall_ns for process in found.processes)
    assert os.listdir(tmp_path) == ["trace.db"]


def test_a_spool_of_another_host_is_read_in_place(tmp_path):
    record([program("rank.c"), 5, 0, "kill"], tmp_path, on_host("far"), status=-signal.SIGKILL)
    spools = list(tmp_path.glob("trace.db.parts/*"))
    assert cli_json(tmp_path, "status")["processes"][0]["alive"] is None
    assert "collected 0" in cli(tmp_path, "collect").stderr
    assert region_count(summary(tmp_path)) == 5
    assert list(tmp_path.glob("trace.db.parts/*")) == spools
    assert "collected 1" in cli(tmp_path, "collect", environment=on_host("far")).stderr
    assert region_count(summary(tmp_path)) == 5
    assert os.listdir(tmp_path) == ["trace.db"]


def test_collect_takes_what_this_host_left_before_a_reboot(tmp_path, monkeypatch):
    record([program("rank.c"), 5, 0, "kill"], tmp_path, status=-signal.SIGKILL)
    host, _, namespace = parts.here()
    monkeypatch.setattr(parts, "here", lambda: (host, "a later boot", namespace))
    assert [part.alive for part in parts.find_parts(tmp_path / "trace.db")] == [None]
    assert parts.collect(tmp_path / "trace.db") == 1
    assert region_count(summary(tmp_path)) == 5
    assert os.listdir(tmp_path) == ["trace.db"]


def test_files_of_each_rank_are_summarized_together(tmp_path):
    for rank in range(3):
        variables = {**launched("pals", rank), **on_host(f"node{rank}"), "DUALPROF_OUTPUT": "rank%r.db"}
        record([program("rank.c"), rank + 1], tmp_path, variables)
    assert sorted(os.listdir(tmp_path)) == ["rank0.db", "rank1.db", "rank2.db"]
    found = cli_json(tmp_path, "summarize", "rank2.db", "rank0.db", "rank1.db")
    assert [process["rank"] for process in found["processes"]] == [0, 1, 2]
    assert (found["ranks"]["count"], found["constructs"][0]["count"]) == (3, 6)
    assert "separate_runs" not in str(found["warnings"])
    files = sorted(os.listdir(tmp_path))
    assert [process["rank"] for process in cli_json(tmp_path, "status", *files, "--rank", 1)["processes"]] == [1]
    regions = cli_json(tmp_path, "query", *files, "SELECT rank, count(*) AS n FROM regions GROUP BY rank ORDER BY rank")
    assert regions == [{"rank": rank, "n": rank + 1} for rank in range(3)]


@both_runtimes
@pytest.mark.parametrize("nodes", [1, 2])
def test_a_local_spool_is_collected_at_exit(tmp_path, compiler, nodes):
    variables = {**launched("slurm", 0), "SLURM_NNODES": nodes, "DUALPROF_SPOOL_DIR": tmp_path / "local disk" / "%r"}
    record([program("rank.c", compiler), 5], tmp_path, variables)
    (tmp_path / "local disk" / "0").rmdir()
    assert region_count(summary(tmp_path)) == 5


def test_a_local_spool_is_collected_by_a_command_after_a_kill(tmp_path):
    local, away = tmp_path / "local", tmp_path / "away"
    record([program("rank.c"), 1], tmp_path, launched("pals", 0))
    variables = {**launched("pals", 1), **on_host("far"), "DUALPROF_SPOOL_DIR": local}
    record([program("rank.c"), 5, 0, "kill"], tmp_path, variables, status=-signal.SIGKILL)
    local.rename(away)
    advice = messages(summary(tmp_path), "uncollected")
    assert f"on far is left out; run `dualprof collect {tmp_path}/trace.db`" in advice
    assert "run `dualprof collect`" in cli(tmp_path, "status", "--format", "csv").stderr
    away.rename(local)
    cli(tmp_path, "collect", tmp_path, environment=on_host("far"))
    local.rmdir()
    found = summary(tmp_path)
    assert (ranks_of(found), region_count(found), "uncollected" in warning_codes(found)) == ([0, 1], 6, False)


def test_an_unusable_spool_folder_costs_only_a_warning(tmp_path):
    done = record([program("rank.c"), 5], tmp_path, {"DUALPROF_SPOOL_DIR": "/proc/no", **QUIET})
    assert len(warnings_in(done)) == 1
    assert region_count(summary(tmp_path)) == 5


@both_runtimes
@pytest.mark.parametrize(
    ("threads", "places", "shared"), [(1, "{A}", False), (2, "{A}", True), (2, "{A},{B}", False), (3, "{A,B}", True)]
)
def test_binding_is_shown_and_shared_cores_are_warned_of(tmp_path, compiler, threads, places, shared):
    cpus = sorted(os.sched_getaffinity(0))
    places = places.replace("A", str(cpus[0])).replace("B", str(cpus[-1]))
    command = [str(program("rank.c", compiler)), "2"]
    record(command, tmp_path, {"OMP_NUM_THREADS": threads, "OMP_PLACES": places, "OMP_PROC_BIND": "close"})
    found = summary(tmp_path)
    (process,) = found.processes
    assert (process.command, process.threads) == (tuple(command), threads)
    assert set(map(cpu_mask, process.cpus)) == set(map(cpu_mask, places.split("},{")))
    assert ("shared_core" in warning_codes(found)) == (shared or (threads > 1 and len(cpus) == 1))


def bound(rank, host, *cpus):
    threads = {number: Thread(number, cpus=text) for number, text in enumerate(cpus)}
    return Process(rank=rank, host=host, threads=threads, facts={"peak_threads": str(len(cpus))})


@pytest.mark.parametrize(
    ("processes", "crowded"),
    [
        ([bound(0, "a", "0-1", "0-1"), bound(1, "a", "2-3", "2-3")], None),
        ([bound(0, "a", "0", "1"), bound(0, "b", "0", "1")], None),
        ([bound(None, "a", "0", "1"), bound(None, "a", "0", "1")], None),
        ([bound(0, "a", "0"), bound(1, "a", "0")], "0"),
        ([bound(0, "a", "0", "1", "0-1")], "0-1"),
    ],
)
def test_crowding_counts_the_ranks_of_a_host_together(processes, crowded):
    assert getattr(find_crowding(processes), "cpus", None) == crowded


@given(st.lists(st.tuples(st.integers(0, 300), st.integers(0, 5))))
def test_cpu_lists_are_read_as_sets(ranges):
    text = ",".join(f"{first}-{first + more}" if more else str(first) for first, more in ranges)
    assert cpu_mask(text) == sum({1 << cpu for first, more in ranges for cpu in range(first, first + more + 1)})


@pytest.mark.parametrize(
    ("times", "slowest"),
    [
        ([(0, 1000, 10), (800, 1000, 50), (800, 1000, 10)], (1, "active")),
        ([(0, 100, 10), (0, 100, 11), (0, 900, 10)], (2, "wall")),
    ],
)
def test_the_slowest_rank_is_not_merely_the_first_to_start(times, slowest):
    processes = [
        Process(rank=rank, start_ns=start, end_ns=end, active_ns=active, active_threads=1)
        for rank, (start, end, active) in enumerate(times)
    ]
    ranks = compare_ranks(merge_ranks(processes, list(map(split_process, processes))))
    assert (ranks.slowest, ranks.slowest_by) == slowest
