"""SQL, the exports and `diff` tell the same of the samples as `hotspots`."""

import re
from collections import Counter, defaultdict

import pytest
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

from dualprof import DualprofError
from dualprof.analyses.diff import compare
from dualprof.analyses.hotspots import find_hotspots
from dualprof.model import Kind
from dualprof.query.database import Database
from dualprof.reports.diff import print_diff
from dualprof.reports.exports import export
from tests.support.exports import read_perfetto
from tests.support.profiling import execute
from tests.support.samples import SampledProgram
from tests.support.traces import MS, Program, run_of

REGION = [(Kind.PARALLEL, 10)]


def sampled(folder, prepare=20, late=40, **options):
    program = SampledProgram(folder, **options)
    program.run(program.main, "main:5 pre;pare:30", prepare, kernel=0.5, page_faults=3)
    with program.region(10) as team:
        for worker in team:
            program.run(worker, "main:10 gomp/x main*:11 shared:40", 10, inside=REGION)
        program.run(team[1], "main:10 gomp/x main*:12+late:50", late, inside=REGION)
        program.run(team[0], "main:10 gomp/wait", late, inside=REGION)
    return program


@pytest.fixture
def recording(tmp_path):
    return run_of(*(sampled(tmp_path, rank=rank).process() for rank in range(2)))


def exported(recording, form, folder, start_ns=None, end_ns=None):
    export(recording, form, str(folder / form), "stream", start_ns, end_ns)
    return folder / form


def test_sql_gives_the_figures_of_hotspots(recording):
    database, rows = Database(recording, ["samples", "frames"]), find_hotspots(recording).rows

    def answer(sql):
        with database.running(sql) as cursor:
            return set(cursor.fetchall())

    own = answer("SELECT function, sum(self_ns), sum(idle_ns) FROM samples GROUP BY ALL")
    assert own == {(row.function, row.self_ns, row.idle_ns) for row in rows}
    totals = answer("SELECT f.function, sum(self_ns) FROM samples JOIN frames f USING (path) GROUP BY ALL")
    assert totals == {(row.function, row.total_ns) for row in rows}
    assert answer(
        "SELECT activity, construct_kind, construct_line, count(*), max(cycles) FROM samples GROUP BY ALL"
    ) == {
        ("user", None, None, 40, None),
        ("user", "parallel", 10, 120, None),
        ("runtime", "parallel", 10, 80, None),
    }
    assert answer("SELECT count(*) FROM samples s JOIN threads t ON t.id = thread WHERE s.rank = t.rank") == {(240,)}


def test_collapsed_stacks_count_microseconds(recording, tmp_path):
    assert exported(recording, "collapsed", tmp_path).read_text().splitlines() == [
        "main;late 80000",
        "main;pre_pare 40000",
        "main;shared 40000",
    ]
    assert exported(recording, "collapsed", tmp_path, end_ns=5 * MS).read_text() == "main;pre_pare 10000\n"


def test_pprof_opens_the_export(recording, tmp_path):
    path = exported(recording, "pprof", tmp_path)

    def top(*options):
        done = execute(["go", "tool", "pprof", "-top", *options, path], tmp_path, {"HOME": tmp_path})
        assert done.stderr == ""
        rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.+)", done.stdout, re.MULTILINE)
        return {name: (int(own), int(total)) for own, total, name in rows}

    assert top() == {"late": (80, 80), "pre;pare": (40, 40), "shared": (40, 40), "main": (0, 160)}
    assert top("-sample_index=idle", "-tagfocus=rank=^1$", "-lines")["pre;pare program.c:30"] == (20, 20)
    assert top("-sample_index=page_faults")["pre;pare"] == (120, 120)


def test_perfetto_has_the_samples_on_the_threads_of_its_tracks(recording, tmp_path):
    path = exported(recording, "perfetto", tmp_path, start_ns=10 * MS)
    tracks = read_perfetto(path).tracks.values()
    threads = {(track.thread.pid, track.thread.tid) for track in tracks if track.HasField("thread")}
    tables, stacks, sampled_threads = defaultdict(dict), Counter(), set()
    for packet in Trace.FromString(path.read_bytes()).packet:
        for field, entries in packet.interned_data.ListFields():
            tables[field.name].update({entry.iid: entry for entry in entries})
        if packet.HasField("perf_sample"):
            frames = [
                tables["frames"][each] for each in tables["callstacks"][packet.perf_sample.callstack_iid].frame_ids
            ]
            stacks[b" ".join(tables["function_names"][frame.function_name_id].str for frame in frames)] += 1
            sampled_threads.add((packet.perf_sample.pid, packet.perf_sample.tid))
            assert tables["mapping_paths"][tables["mappings"][frames[0].mapping_id].path_string_ids[0]].str == b"app"
    assert stacks == {b"main pre;pare": 20, b"main shared": 40, b"main late": 80}
    assert (sampled_threads, len(threads)) == (threads, 4)


def test_a_run_without_samples_is_no_empty_profile(tmp_path):
    program = Program(tmp_path)
    with program.region(10) as team:
        team[0].work(5)
    recording = program.recording()
    with pytest.raises(DualprofError, match="no samples"):
        exported(recording, "pprof", tmp_path)
    assert "not_sampled" in [notice.code for notice in Database(recording, ["samples"]).warnings]
    diff = compare(recording, sampled(tmp_path).recording())
    assert diff.functions is None
    assert "the earlier run was not sampled" in str(diff.warnings)


def changes(diff):
    return [(each.function, round(each.before_ns / MS), round(each.after_ns / MS)) for each in diff.functions]


def test_diff_names_the_functions_that_changed_by_more_than_chance(tmp_path, capsys):
    diff = compare(sampled(tmp_path).recording(), sampled(tmp_path, prepare=26, late=120).recording())
    assert changes(diff) == [("late", 40, 120)]
    print_diff(diff, None)
    assert re.search(r"late +\+200% +40.0 ms +120 ms +program.c:50", capsys.readouterr().out)


def test_among_repeats_a_change_must_stand_out_from_their_spread(tmp_path):
    before, after = (
        [sampled(tmp_path, prepare, late).recording() for prepare, late in runs]
        for runs in (((20, 10), (21, 50), (20, 150)), ((60, 30), (61, 120), (60, 200)))
    )
    assert changes(compare(before, after)) == [("pre;pare", 20, 60)]
