"""Messages in SQL, Python, Perfetto and OTF2."""

import re
from collections import Counter

import pytest

import dualprof
from dualprof.query.database import Database
from dualprof.query.results import Result
from dualprof.reports import exports
from tests.mpi.test_matching import PER_ROUND, RANKS, ROUNDS, SKEWED, exchanges
from tests.support import mpi as jobs
from tests.support.exports import export, read_otf2, read_perfetto
from tests.support.mpi import PROGRAMS
from tests.support.profiling import execute
from tests.support.simulated_mpi import simulate
from tests.support.toolchains import line_of


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("known")
    jobs.run("mpich", 2, [jobs.program("known.c", "mpich")], folder)
    return folder / "trace.db"


def line(marker):
    return line_of(PROGRAMS / "known.c", marker)


def test_messages_join_their_lines_and_agree_with_the_summary(trace):
    with dualprof.open(trace) as opened:
        run = opened.run()
        assert Counter((each.send_line, each.receive_line, each.bytes) for each in run.messages()) == {
            (line("send"), line("recv"), 80): 5,
            (line("isend"), line("irecv"), 160): 6,
        }
        by_pair = "SELECT sender, receiver, count(*), sum(bytes) FROM messages GROUP BY ALL"
        assert sorted(run.query(by_pair)) == sorted(run.query("FROM traffic"))
        ends = """SELECT s.name, r.name, s.rank = sender AND r.rank = receiver AND s.start_ns = sent_ns
                  FROM messages JOIN spans s ON s.id = send_span JOIN spans r ON r.id = receive_span"""
        assert set(run.query(ends)) == {("MPI_Send", "MPI_Recv", True), ("MPI_Isend", "MPI_Waitall", True)}
        parts = "SELECT count(DISTINCT collective), sum(bytes) FROM collectives WHERE name = 'MPI_Allreduce'"
        assert list(run.query(parts)) == [(4, 192)]
        waits = {row.line: row.wait_ns for row in run.summary().constructs}
        assert dict(iter(run.query("SELECT line, wait_ns FROM constructs"))) == waits
        in_spans = dict(iter(run.query("SELECT line, sum(wait_ns) FROM spans GROUP BY line")))
        assert in_spans == {at: wait and pytest.approx(wait, rel=0.01, abs=100) for at, wait in waits.items()}
        received = [each for each in run.only_rank(1).messages() if each.receiver == 1]
        assert {(each.sender, each.sent_ns) for each in received} == {(0, None)}


def flows(path):
    found = read_perfetto(path).instants
    sent = {flow: each for each in found for flow in each.flows_out}
    return [(sent[flow], each) for each in found for flow in each.flows_in]


def test_a_flow_goes_from_each_send_to_the_call_that_received_it(trace, tmp_path):
    found = flows(export(trace, "perfetto", tmp_path / "out.pftrace"))
    assert Counter((a.parent.name.split()[0], b.parent.name.split()[0], b.annotations["bytes"]) for a, b in found) == {
        ("MPI_Send", "MPI_Recv", 80): 5,
        ("MPI_Isend", "MPI_Waitall", 160): 6,
    }


def test_otf2_has_mpi_records(trace, tmp_path):
    folder = export(trace, "otf2", tmp_path / "out")
    assert read_otf2(folder)
    printed = execute(["otf2-print", folder / "traces.otf2"], folder).stdout
    assert Counter(re.findall(r"^MPI_(\w+)", printed, re.M)) == {
        **dict.fromkeys(("SEND", "RECV"), 5),
        **dict.fromkeys(("ISEND", "ISEND_COMPLETE", "IRECV_REQUEST", "IRECV"), 6),
        **dict.fromkeys(("COLLECTIVE_BEGIN", "COLLECTIVE_END"), 18),
    }
    assert len(re.findall(r'^MPI_SEND +0 .*Receiver: 1 .*"MPI_COMM_WORLD".*Length: 80', printed, re.M)) == 5
    assert printed.count("Operation: ALLREDUCE") == 8


def test_otf2_pairs_collectives_that_do_not_block(tmp_path):
    jobs.run("mpich", 2, [jobs.program("overlapped.c", "mpich")], tmp_path)
    folder = export(tmp_path / "trace.db", "otf2", tmp_path / "out")
    printed = execute(["otf2-print", "-L", 1, folder / "traces.otf2"], folder).stdout
    first, second = re.findall(r"^NON_BLOCKING_COLLECTIVE_REQUEST .*Request: (\d+)", printed, re.M)
    completed = re.findall(r"_COMPLETE .*Operation: (\w+).*Root: (\w+).*Sent: (\d+).*Request: (\d+)", printed)
    assert completed == [("ALLREDUCE", "NONE", "8", second), ("BCAST", "1", "24", first)]


def test_skewed_hosts_are_exported_on_aligned_clocks(tmp_path):
    recording = simulate(tmp_path, exchanges(5), RANKS, SKEWED)
    exports.export(recording, "perfetto", str(tmp_path / "out.pftrace"), "stream", None, None)
    assert [a.start <= b.start for a, b in flows(tmp_path / "out.pftrace")] == [True] * ROUNDS * PER_ROUND
    database = Database(recording, ["messages", "spans"])
    sql = """SELECT count(*) FROM messages JOIN spans s ON s.id = receive_span
             WHERE sent_ns <= received_ns AND received_ns = s.start_ns + s.duration_ns"""
    assert list(Result(database, sql)) == [(ROUNDS * PER_ROUND,)]
    database.close()
