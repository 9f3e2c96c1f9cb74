"""Tracks, flows, annotations and time windows, read back with Perfetto's own classes."""

from collections import Counter

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

from dualprof.correlate import timeline
from dualprof.model import Kind
from dualprof.model.format import dp
from dualprof.query.lanes import Lanes
from dualprof.query.slices import Slicer
from dualprof.query.stream import Stream
from dualprof.reports.exports import otf2, perfetto
from tests.support.exports import MIXED, export, read_otf2, read_perfetto
from tests.support.toolchains import line_of
from tests.support.traces import Program

ALL = (0, 2**62)


def exported(recorded, name, folder, *options):
    run, trace = recorded(name)
    return run, read_perfetto(export(trace, "perfetto", folder / "out.pftrace", *options))


def test_slices_have_their_spans_parents_and_places(recorded, tmp_path):
    run, found = exported(recorded, "clang", tmp_path)
    on_threads = [each for each in found.slices if each.track.HasField("thread") and each.kind != "lock"]
    expected = run.query("""SELECT s.tid, s.kind, s.start_ns, s.line, p.kind, p.start_ns
                            FROM spans s LEFT JOIN spans p ON p.id = s.parent WHERE s.kind <> 'lock'""")
    assert Counter(expected) == Counter(
        (
            s.track.thread.tid,
            s.kind,
            s.start,
            s.source.line_number or None,
            s.parent and s.parent.kind,
            s.parent and s.parent.start,
        )
        for s in on_threads
    )
    region = next(each for each in on_threads if each.kind == "parallel")
    assert region.name == f"parallel mixed.c:{line_of(MIXED, 'region')} round_of_work"
    assert (region.source.file_name, region.source.function_name) == (str(MIXED), "round_of_work")
    assert all("wait_ns" in each.annotations for each in on_threads if each.kind == "critical")
    beside = {each.track.uuid: each.track for each in found.slices if each.kind == "lock"}.values()
    assert [found.tracks[track.parent_uuid].HasField("thread") for track in beside] == [True, True]


@pytest.mark.parametrize("name", ["clang", "ranks"])
def test_a_flow_leads_from_each_creation_to_its_task(recorded, name, tmp_path):
    run, found = exported(recorded, name, tmp_path)
    sources = {each.flows_out[0]: each for each in found.instants}
    assert len(sources) == len(found.instants)
    tasks = [each for each in found.slices if each.kind == "task"]
    pairs = Counter((sources.pop(task.flows_in[0]).start, task.start) for task in tasks)
    assert pairs == Counter(run.query("SELECT created_ns, start_ns FROM tasks"))


def test_a_flow_leads_from_each_launch_to_its_kernel(recorded, tmp_path):
    run, found = exported(recorded, "device_times", tmp_path)
    launches = {each.flows_out[0]: each for each in found.slices if each.kind == "launch"}
    kernels = [each for each in found.slices if each.kind == "kernel"]
    assert len(kernels) == 20
    assert {each.annotations["timing"] for each in kernels} == {"device"}
    pairs = Counter((launches.pop(each.flows_in[0]).start, each.start) for each in kernels)
    assert pairs == Counter(run.query("SELECT call_ns, start_ns FROM kernels"))


@pytest.mark.parametrize(
    ("group", "names"), [("stream", ("stream 1", "stream 2")), ("queue", ("queue 11", "queue 12"))]
)
def test_device_work_is_grouped_and_keeps_its_stream(recorded, tmp_path, group, names):
    _, found = exported(recorded, "named_queues", tmp_path, "--group-by", group)
    kernels = [each for each in found.slices if each.kind == "kernel" and "stream" in each.annotations]
    assert Counter((each.track.name, each.annotations["stream"]) for each in kernels) == {
        (names[0], 1): 4,
        (names[1], 2): 4,
    }
    device = found.tracks[kernels[0].track.parent_uuid]
    assert device.name.startswith("device")
    assert found.tracks[device.parent_uuid].HasField("process")


@pytest.mark.parametrize("name", ["target", "queues"])
def test_the_memory_counter_reaches_the_summarys_peak(recorded, name, tmp_path):
    run, found = exported(recorded, name, tmp_path)
    [(uuid, points)] = found.counters.items()
    assert found.tracks[uuid].counter.unit == found.tracks[uuid].counter.UNIT_SIZE_BYTES
    assert max(value for _, value in points) == run.summary().offload.devices[0].peak_bytes
    assert points[-1][1] == 0


def test_a_kill_marks_what_was_open(recorded, tmp_path):
    run, found = exported(recorded, "killed", tmp_path)
    marked = Counter((each.kind,) for each in found.slices if each.annotations.get("unfinished"))
    assert marked == Counter(run.query("SELECT kind FROM spans WHERE unfinished"))
    assert marked["parallel",] == marked["lock",] == 1


def test_processes_that_share_a_pid_stay_apart(recorded, tmp_path):
    recording = recorded("gcc")[0]._recording
    twice = evolve(recording, processes=recording.processes * 2)
    perfetto.write(Slicer(Stream(twice, ""), ALL, "stream"), tmp_path / "out")
    tracks = read_perfetto(tmp_path / "out").tracks.values()
    pids = {track.process.pid for track in tracks if track.HasField("process")}
    threads = [track.thread for track in tracks if track.HasField("thread")]
    assert len(pids) == 2
    assert len({thread.tid for thread in threads}) == 4
    assert {thread.pid for thread in threads} == pids


@pytest.mark.parametrize("share", [(0, 1), (0.3, 0.6)])
def test_small_windows_and_stretches_lose_nothing(recorded, tmp_path, share, monkeypatch):
    run, _ = recorded("long")
    monkeypatch.setattr(timeline, "WINDOW_EVENTS", 1)
    first, last = (int(part * run._recording.wall_ns) for part in share)
    stream = Stream(run._recording, "")
    assert len(list(stream)) > 5
    expected = run.query(
        """SELECT kind, greatest(start_ns, $1), least(start_ns + duration_ns, $2) FROM spans
           WHERE start_ns <= $2 AND start_ns + duration_ns >= $1""",
        [first, last],
    )
    perfetto.write(Slicer(stream, (first, last), "stream"), tmp_path / "out")
    slices = read_perfetto(tmp_path / "out").slices
    assert Counter((each.kind, each.start, each.end) for each in slices) == Counter(expected)
    assert all(each.track.HasField("thread") for each in slices if each.kind == "critical")
    otf2.write(Slicer(stream, (first, last), "stream"), tmp_path / "otf2")
    assert Counter(read_otf2(tmp_path / "otf2")) == Counter(expected)


def test_a_stretch_opens_with_the_memory_in_use(recorded, tmp_path):
    [(middle,)] = recorded("target")[0].query("SELECT median(start_ns)::BIGINT FROM kernels")
    _, found = exported(recorded, "target", tmp_path, "--start", f"{middle}ns", "--end", f"{middle + 1} ns")
    assert list(found.counters.values()) == [[(middle, 3 * 8 * 1024)]]


@given(
    st.lists(
        st.lists(st.tuples(st.integers(0, 30), st.integers(0, 8)), min_size=1, max_size=20), min_size=1, max_size=3
    )
)
def test_intervals_in_one_lane_never_overlap(batches):
    lanes, busy_until = Lanes(), {}
    for number, batch in enumerate(batches):
        intervals = sorted((start, start + length) for start, length in batch)
        dealt = lanes.deal(*np.array(intervals).T)
        for (start, end), lane in zip(intervals, dealt.tolist(), strict=True):
            assert busy_until.get(lane, 0) <= start
            busy_until[lane] = end
        if number == 0:
            at_once = (1 + sum(end > start for _, end in intervals[:at]) for at, (start, _) in enumerate(intervals))
            assert len(busy_until) == max(at_once)


def test_a_splitter_is_known_though_a_window_ends_before_its_first_child(tmp_path, monkeypatch):
    monkeypatch.setattr(timeline, "WINDOW_EVENTS", 1)
    program = Program(tmp_path)
    main, other = program.main, program.worker(1)
    with main.running(main.create(10)):
        main.work(5)
        main.event(Kind.TASK_CREATE, program.site(Kind.TASK, 10), dp.DP_UNCOUNTED)
        main.work(1)
    for _ in range(2):  # The second starts a block, and so a window, at 4 ms.
        other.do(Kind.LOOP, 20, 4)
    perfetto.write(Slicer(Stream(program.recording(), ""), ALL, "stream"), tmp_path / "out")
    assert Counter(each.kind for each in read_perfetto(tmp_path / "out").slices) == {"task_splitter": 1, "loop": 2}
