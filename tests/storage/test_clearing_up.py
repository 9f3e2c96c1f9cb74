"""Commands remove their own temporary files and those of dead commands, and no others."""

import errno
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.support.jobs import eventually
from tests.support.profiling import cli
from tests.support.storage import assert_refused, command, names_in, only_spool, record_rounds, regions_by_run

NO_SUCH_PID = 2**22 + 1
# Runs a command, which stops for good once it has made its temporary files.
STALLED = """import time, dualprof.api as api, dualprof.reports.page as page
api.Run.status = page.walk = lambda *_, **__: (print(flush=True), [time.sleep(0.01) for _ in range(10**4)])
import dualprof.__main__"""


@pytest.fixture
def folder(tmp_path):
    record_rounds(tmp_path, 3, "kill")
    (tmp_path / "tmp").mkdir()
    return tmp_path


@contextmanager
def stalled(folder, *arguments):
    options = {"cwd": folder, "env": {**os.environ, "TMPDIR": str(folder / "tmp")}, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", STALLED, *arguments], **options) as job:
        try:
            assert job.stdout.readline()
            yield job
        finally:
            job.kill()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_a_spool_is_read_in_place(folder, number):
    with stalled(folder, "status") as job:
        assert names_in(folder / "tmp")
        job.send_signal(number)
        assert job.wait(60) == 128 + number
    assert not names_in(folder / "tmp")


def test_a_signal_ends_the_wait_for_a_lock(tmp_path):
    record_rounds(tmp_path, 3)
    with closing(sqlite3.connect(tmp_path / "trace.db")) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        with subprocess.Popen([sys.executable, "-m", "dualprof", "runs"], cwd=tmp_path) as job:
            descriptors = Path(f"/proc/{job.pid}/fd")
            eventually(lambda: subprocess.getoutput(f"ls -l {descriptors}").count("trace.db"))
            job.terminate()
            assert job.wait(60) == 128 + signal.SIGTERM


@pytest.mark.parametrize(("arguments", "pattern"), [("status", "tmp/*"), ("report", ".dualprof-*")])
def test_what_a_killed_command_left_goes_and_not_before(folder, arguments, pattern):
    with stalled(folder, arguments):
        cli(folder, "libpath", environment={"TMPDIR": folder / "tmp"})
        assert list(folder.glob(pattern))
    cli(folder, "libpath", environment={"TMPDIR": folder / "tmp"})
    assert not list(folder.glob(pattern))


def test_a_failed_collect_leaves_no_copy_and_loses_nothing(tmp_path, monkeypatch):
    def fill_disk(_, target):
        target.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    record_rounds(tmp_path, 3, "kill", DUALPROF_SPOOL_DIR=tmp_path / "local")
    monkeypatch.setattr(shutil, "copyfile", fill_disk)
    assert_refused(command("collect", tmp_path / "trace.db"), "No space")
    assert only_spool(tmp_path).is_symlink()
    assert regions_by_run(tmp_path / "trace.db") == [3]


@pytest.mark.parametrize("name", ["collect", "summarize"])
def test_half_made_spools_of_dead_processes_go(folder, name):
    def half_made(host, pid):
        endings = (f"{pid}.ab.spool.new", f"{pid}.ab.spool.copying", f"1.ab.ended.spool.{pid}.copying")
        return {f"{host}.{ending}" for ending in endings}

    parts, here = folder / "trace.db.parts", socket.gethostname()
    kept = half_made(here, os.getpid()) | half_made("far.away", NO_SUCH_PID) | {"notes.copying"}
    for each in kept | half_made(here, NO_SUCH_PID):
        (parts / each).touch()
    assert command(name, folder / "trace.db").status == 0
    assert {each for each in names_in(parts) if not each.endswith(".spool")} == kept
