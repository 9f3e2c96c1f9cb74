"""Processes are analysed in turn, in a pool or on Dask, or found in the trace's cache, all with the same result."""

import os
import shutil
import signal
import socket
import sqlite3
from contextlib import closing

import pytest
from distributed import Client, WorkerPlugin

import dualprof
from dualprof.analyses.advice import Survey
from dualprof.passes import cache, driver, workers
from tests.support.cluster import local_cluster
from tests.support.profiling import cli, cli_json, record
from tests.support.toolchains import ROOT, build

RANKS = 6


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    program = build(ROOT / "benchmarks" / "programs" / "empty_constructs.c", "gcc", "-fopenmp")
    step = {"SLURM_JOB_ID": 1, "SLURM_STEP_ID": 0, "SLURM_NTASKS": RANKS, "SLURM_NNODES": 1}
    for rank in range(RANKS):
        own = {"SLURM_PROCID": rank, "DUALPROF_SAMPLE": "4kHz" if rank % 4 else "off"}
        record([program, ("critical", "task", "parallel")[rank % 3], 2000], folder, step | own)
    return folder


def results(folder, **options):
    run = dualprof.open(folder / "trace.db").run()
    return run.summary(**options), run.advice(**options), run.hotspots("path", **options)


def test_a_pool_gives_what_one_process_does(job, monkeypatch):
    alone = results(job)
    assert len(alone[0].processes) == RANKS
    assert alone[2].samples
    monkeypatch.setattr(driver, "_BATCH_EVENTS", 1)
    assert results(job) == alone
    monkeypatch.setattr(workers, "_MIN_POOLED_EVENTS", 0)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    assert results(job) == alone
    processes = dualprof.open(job / "trace.db").run()._recording.processes
    assert os.getpid() not in workers.map_work(pid_of_worker, processes, [1] * RANKS, "")


def pid_of_worker(_):
    return os.getpid()


def test_dask_gives_the_same_in_partitions_and_a_tree_though_a_worker_is_killed(job, tmp_path, monkeypatch):
    killed = str(tmp_path / "killed")

    class DieOnce(WorkerPlugin):
        def transition(self, key, start, finish, **details):
            if finish == "executing":
                try:
                    os.mkdir(killed)
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    whole, printed = results(job), cli_json(job, "advise")
    monkeypatch.setattr(workers, "_PARTITION_ROWS", 3)
    assert results(job) == whole
    monkeypatch.setattr(driver, "_BATCH_EVENTS", 1)
    monkeypatch.setattr(workers, "_FAN_IN", 3)
    for step in ("__init__", "merge"):
        monkeypatch.setattr(Survey, step, None)  # The client does neither.
    with local_cluster(tmp_path) as cluster, Client(cluster, set_as_default=False) as client:
        client.register_plugin(DieOnce())
        assert results(job, scheduler=cluster.scheduler_address) == whole
        assert os.path.exists(killed)
        assert cli_json(job, "advise", "--scheduler", cluster.scheduler_address) == printed


def test_an_address_without_a_scheduler_is_named(job, monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_PATIENCE_S", 0.2)
    with socket.socket() as unanswering:
        unanswering.bind(("127.0.0.1", 0))
        with pytest.raises(dualprof.DualprofError, match="no Dask scheduler answers"):
            results(job, scheduler=f"tcp://127.0.0.1:{unanswering.getsockname()[1]}")
    assert "no Dask scheduler" in cli(job, "summarize", "--scheduler", "tcp://127.0.0.1:port", status=2).stderr


def test_stored_results_equal_fresh_ones_and_damaged_ones_are_replaced(job, tmp_path, monkeypatch):
    fresh = results(job)
    shutil.copy(job / "trace.db", tmp_path)
    monkeypatch.setattr(cache, "_MIN_EVENTS", 0)
    assert results(tmp_path) == fresh
    computed, timeline = [], driver.Timeline
    monkeypatch.setattr(driver, "Timeline", lambda process: computed.append(process) or timeline(process))
    assert results(tmp_path) == fresh
    assert not computed
    with closing(sqlite3.connect(tmp_path / "trace.db")) as trace, trace:
        trace.execute("UPDATE results SET value = replace(value, '1', '2') WHERE process = 1")
    assert results(tmp_path) == fresh
    assert {process.rank for process in computed} == {0}
