"""What the report draws, against the recorder's own totals."""

import base64
from functools import partial

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

from dualprof.analyses.picture import Bars, Draw, assemble, lanes, plan_picture
from dualprof.analyses.picture.bars import in_rows
from dualprof.analyses.picture.occupancy import FULL, Occupancy
from dualprof.analyses.summary import summarize
from dualprof.correlate import timeline
from dualprof.model import Kind, State
from dualprof.passes import walk
from dualprof.reports.page.sources import Sources
from dualprof.reports.page.timeline import pack_timeline
from tests.support.offload import nvptx_program, standin_environment
from tests.support.page import latest
from tests.support.profiling import WholeTimeline, record
from tests.support.toolchains import ROOT, build

UNEVEN = ROOT / "tests" / "programs" / "report" / "uneven.c"


@pytest.fixture(scope="module", params=["gcc", "clang"])
def folder(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("picture")
    record([build(UNEVEN, request.param, "-fopenmp", "-Idualprof/include"), 3, 5000], folder, {"OMP_NUM_THREADS": 3})
    return folder


def whole(recording):
    plan = plan_picture(recording, 0, recording.wall_ns)
    return assemble(recording.processes, plan, walk(recording.processes, [partial(Draw, plan=plan)]).of(Draw))


def time_in(picture, lane, *states):
    return lane.shares[list(states)].sum() / FULL * (picture.end_ns - picture.start_ns) / picture.bins


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), max_size=8))
def test_a_bin_holds_the_share_that_intervals_cover(steps):
    starts, ends = np.cumsum(np.array(steps, np.int64).reshape(-1)).reshape(-1, 2).T
    occupancy = Occupancy(1, 10, 20, 120)
    occupancy.add(np.zeros(len(starts), int), np.full(len(starts), State.WORK), starts, ends)
    covered = np.array([((starts <= ns) & (ns < ends)).any() for ns in range(20, 120)])
    assert occupancy.shares(0, 1)[State.WORK] == pytest.approx(covered.reshape(10, 10).mean(1) * FULL, abs=0.51)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 10), st.integers(0, 2)), max_size=12))
def test_no_bar_hides_another(spans):
    start, length, depth = np.array(spans, np.int64).reshape(-1, 3).T
    number = np.arange(len(start))
    bars = in_rows(Bars(number, number, number, start, start + length, length, number, depth, number))
    assert sorted(bars.site) == list(number)
    assert (np.diff(bars.depth) >= 0).all()
    assert (bars.start[1:] >= bars.end[:-1])[np.diff(bars.depth) == 0].all()


def test_every_span_is_a_bar_and_the_waits_are_the_summarys(folder):
    run = latest(folder)
    picture = whole(run._recording)
    assert [lane.name for lane in picture.lanes] == ["thread 0", "thread 1", "thread 2"]
    assert sum(len(lane.bars) for lane in picture.lanes) == len(WholeTimeline(folder).spans)
    for region in (row for row in run.summary().constructs if row.kind == "parallel"):
        assert sum(lane.waits[region.location,][0] for lane in picture.lanes) == pytest.approx(region.wait_ns, rel=0.01)
    main, worker, _ = picture.lanes
    assert time_in(picture, main, *State) == pytest.approx(picture.end_ns, rel=0.01)
    assert time_in(picture, main, State.WORK) > 0.99 * 3 * 40e6
    assert time_in(picture, worker, State.SERIAL) == 0
    waited = sum(wait_ns for wait_ns, _ in worker.waits.values())
    assert time_in(picture, worker, State.WAITING, State.LOCKED_OUT) == pytest.approx(waited, rel=0.02)


def test_small_windows_and_a_small_page_keep_the_bands_and_the_longest_spans(folder, monkeypatch):
    recording = latest(folder)._recording
    exact = whole(recording)
    monkeypatch.setattr(timeline, "WINDOW_EVENTS", 500)
    monkeypatch.setattr(lanes, "MAX_BARS", 100)
    thinned = whole(recording)
    assert 0 < sum(len(lane.bars) for lane in thinned.lanes) <= 100
    for full, thin in zip(exact.lanes, thinned.lanes, strict=True):
        assert np.abs(full.shares.astype(int) - thin.shares).max() <= 1
        assert thin.waits == full.waits
        assert np.array_equal(thin.bars.start, full.bars.start[full.bars.end - full.bars.start > thin.shortest_ns])
        assert thin.omitted.any()
        assert not full.omitted.any()


def test_many_ranks_become_means_of_neighbours(folder, monkeypatch):
    run = latest(folder)
    (process,) = run._recording.processes
    monkeypatch.setattr(lanes, "MAX_LANES", 4)
    job = evolve(run._recording, processes=tuple(evolve(process, rank=rank) for rank in range(10)))
    picture = whole(job)
    assert [lane.group for lane in picture.lanes] == ["rank 0 to 2", "rank 3 to 5", "rank 6 to 8", "rank 9"]
    one = whole(run._recording)
    mean = np.mean([time_in(one, lane, State.WORK) for lane in one.lanes])
    assert time_in(picture, picture.lanes[0], State.WORK) == pytest.approx(mean, rel=0.03)
    assert base64.b64decode(pack_timeline(picture, summarize(job), Sources(0, False)))


def test_device_lanes_hold_what_was_timed_and_count_the_rest(tmp_path):
    record([nvptx_program("solver_acc.c"), 1000, 7], tmp_path, standin_environment())
    picture = whole(latest(tmp_path)._recording)
    (device,) = [lane for lane in picture.lanes if lane.is_device]
    assert ((device.bars.kind == Kind.KERNEL).sum(), picture.unplaced) == (14, 0)
    record([nvptx_program("queues_acc.c")], tmp_path, standin_environment())
    run = latest(tmp_path)
    assert whole(run._recording).unplaced == sum(each.untimed_operations for each in run.summary().offload.devices) > 0
