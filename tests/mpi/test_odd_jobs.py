"""Jobs that are not all recorded, that have another tool or an unknown MPI, and what `doctor` says of them."""

import dualprof
from dualprof.doctor import diagnose
from tests.mpi.test_known_calls import assert_exact
from tests.support import mpi as jobs
from tests.support.mpi import PROGRAMS
from tests.support.profiling import LIBRARY, execute, record, summary, warning_codes
from tests.support.toolchains import build, line_of


def test_counts_and_traffic_are_exact_without_a_timeline_and_beside_another_tool(tmp_path):
    tool = build(PROGRAMS / "tool.c", "gcc", *jobs.flags("mpich"), shared=True)
    variables = {"DUALPROF_MAX_SIZE": 0, "LD_PRELOAD": f"{tool}:{LIBRARY}"}
    done = jobs.run("mpich", 2, [jobs.program("known.c", "mpich")], tmp_path, variables)
    assert (done.stdout, done.stderr) == ("32\n", "5 sends\n")
    found = summary(tmp_path)
    assert_exact(found, "known.c")
    assert (found.mpi.messages, found.mpi.bytes, found.mpi.wait_ns) == (11, 1360, None)


def test_a_rank_that_is_not_recorded_hangs_nobody(tmp_path):
    command = [jobs.program("known.c", "mpich")]
    words = jobs.launcher("mpich", (1, command, {"LD_PRELOAD": ""}), (1, command))
    assert execute(words, tmp_path, jobs.settings("mpich")).stdout == "32\n"
    found = summary(tmp_path)
    (receive,) = [row for row in found.constructs if row.line == line_of(PROGRAMS / "known.c", "recv")]
    assert (receive.count, receive.wait_ns) == (5, None)
    assert "unmatched_messages" in warning_codes(found)


@jobs.both_mpis
def test_every_way_of_sending_is_matched(tmp_path, mpi):
    """The program gives each message a size that tells its tag, and prints how many it has sent."""
    sent = sum(map(int, jobs.run(mpi, 2, [jobs.program("ways.c", mpi, "-fopenmp")], tmp_path).stdout.split()))
    with dualprof.open(tmp_path / "trace.db") as trace:
        found, messages = trace.run().summary(), list(trace.run().messages())
    assert found.mpi.messages == found.mpi.matched == len(messages) == sent
    assert all(each.bytes == each.tag and each.sender != each.receiver for each in messages)
    assert all(each.sent_ns <= each.received_ns for each in messages)
    sizes = {row.name: row.bytes for row in found.constructs}
    assert (sizes["MPI_Put"], sizes["MPI_File_write_at_all"], sizes["MPI_Mrecv"]) == (2 * 16, 2 * 24, 2 * 4)


def test_an_unknown_mpi_is_left_alone_with_a_note(tmp_path):
    program = jobs.on_standin("ring.c")
    record([program, 3], tmp_path, {"SLURM_NTASKS": 1})
    found = summary(tmp_path)
    assert (found.constructs, found.mpi) == ((), None)
    assert "unknown_mpi" in warning_codes(found)
    assert [runtime.kind for runtime in diagnose(str(program)).runtimes] == ["unknown-mpi"]


def test_doctor_names_the_abi_and_a_static_mpi():
    for mpi, kind in (("openmpi", "open-mpi"), ("mpich", "mpich")):
        found = diagnose(str(jobs.program("known.c", mpi)))
        assert ([runtime.kind for runtime in found.runtimes], found.problems) == ([kind], ())
    includes = (flag for flag in jobs.flags("mpich") if flag.startswith("-I"))
    static = build(PROGRAMS / "ring.c", "gcc", *includes, PROGRAMS / "standin.c")
    assert [problem.code for problem in diagnose(str(static)).problems] == ["static_mpi"]


def test_a_child_that_is_forked_inside_a_call_returns_from_it(tmp_path):
    assert jobs.run("openmpi", 1, [jobs.program("forking_handler.c", "openmpi")], tmp_path).stdout == "0 of 50\n"
