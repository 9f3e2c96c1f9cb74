"""Files of format version 1 open for ever. Those in version1/ are never recorded again.

trace.db has two runs: `mixture 3` under clang, and the scripted runtime's `tracing`. The spools are two ranks of a job:
`mixture 3 kill`, and `mixture 50 kill` with a budget of 8k. Their programs no longer exist.
"""

import gzip
from pathlib import Path

import pytest

import dualprof
from dualprof.model import Kind
from tests.support.profiling import WholeTimeline, counts, summary, warning_codes
from tests.support.storage import command, names_in, reading_commands, record_rounds, regions_by_run

KEPT = Path(__file__).parent / "version1"


def unpack(name, target):
    target.parent.mkdir(exist_ok=True)
    target.write_bytes(gzip.decompress((KEPT / f"{name}.gz").read_bytes()))


@pytest.fixture
def trace(tmp_path):
    unpack("trace.db", tmp_path / "trace.db")
    return tmp_path / "trace.db"


@pytest.fixture
def spools(tmp_path):
    for rank in ("rank0", "rank1"):
        unpack(f"{rank}.spool", tmp_path / "trace.db.parts" / f"{rank}.ended.spool")


def test_the_host_run(trace):
    found = summary(trace.parent, 1)
    assert (found.complete, found.wall_ns, found.events, found.dropped_events) == (True, 15808881, 215, 0)
    assert counts(found, "parallel", "lock", "task", "range") == {
        ("range", 33): 3,
        ("parallel", 34): 3,
        ("lock", 38): 12,
        ("task", 20): 3,
        ("task", 22): 3,
        ("task", 25): 9,
    }
    assert not warning_codes(found) & {"damaged", "missing_binary"}


def test_the_device_run(trace):
    assert counts(summary(trace.parent), "kernel", "upload") == {("kernel", 23): 20, ("upload", 16): 1}
    operations = WholeTimeline(trace.parent).operations
    kernels = operations[operations.kind == Kind.KERNEL]
    assert (len(kernels), int((kernels.end - kernels.start).sum())) == (20, 25353534)


def test_a_new_run_is_added_and_every_command_reads_it_all(trace):
    for arguments in reading_commands(trace, trace.parent / "output").values():
        assert command(*arguments).status == 0, arguments
    record_rounds(trace.parent, 4)
    assert regions_by_run(trace) == [3, 0, 4]


@pytest.mark.usefixtures("spools")
def test_the_spools(tmp_path):
    found = summary(tmp_path)
    assert names_in(tmp_path) == ["trace.db"]
    assert [(process.rank, process.host) for process in found.processes] == [(0, "node1"), (1, "node1")]
    assert (found.complete, found.wall_ns, found.events, found.dropped_events) == (False, 164560960, 743, 2989)
    assert counts(found, "parallel") == {("parallel", 34): 53, ("parallel", 63): 2}
    assert "damaged" not in warning_codes(found)
    spans = WholeTimeline(tmp_path).spans
    regions = spans[spans.kind == Kind.PARALLEL]
    assert sorted((regions.end - regions.start).tolist()) == [25819, 106669, 3711103, 5952083]
    assert sorted(regions.link.tolist()) == [1, 2, 3, 4]
    with dualprof.open(tmp_path / "trace.db") as opened:
        for process in opened.run().status().processes:
            frames = [frame for thread in process.threads for frame in thread.stack]
            assert [frame.kind for frame in frames if frame.state == "holding"] == ["critical"]
