"""Summary, advice, SQL, the exports and the page give one answer, whatever the windows and whatever is lost."""

import sqlite3
from collections import Counter
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import pytest

from dualprof.analyses.advice import advice_passes, advise
from dualprof.analyses.advice.evidence import evidence_in
from dualprof.analyses.advice.search import Search
from dualprof.analyses.advice.tasks.task_chain import TaskChain
from dualprof.analyses.advice.threads.sums import RegionTime
from dualprof.analyses.picture import Draw, assemble, plan_picture
from dualprof.analyses.picture.occupancy import FULL
from dualprof.analyses.summary import summarize
from dualprof.correlate import timeline
from dualprof.model import State
from dualprof.passes import driver, walk
from dualprof.query import VIEWS
from dualprof.query.database import Database
from dualprof.query.results import Result, read_spans
from dualprof.reports.exports import export
from dualprof.reports.page import write_page
from tests.support.advice import windows_of
from tests.support.exports import read_otf2, read_perfetto
from tests.support.generated import Generated
from tests.support.traces import MS, Program

SEEDS = [*range(4), *(pytest.param(seed, marks=pytest.mark.optin) for seed in range(4, 100))]
WHOLE = timeline.WINDOW_EVENTS
WAITS = ("barrier", "join")
BY_STATE = "SELECT tid, sum(total_ns) FROM thread_states WHERE state IN {} GROUP BY tid"
EDGES = """SELECT DISTINCT a.line, b.line FROM dependences d
           JOIN tasks a ON a.id = d.predecessor JOIN tasks b ON b.id = d.task"""


def window_for(seed):
    return (1, 200, 700)[seed % 3]


def in_ns(milliseconds):
    return +Counter({tid: round(time * MS) for tid, time in milliseconds.items()})


def from_sql(rows):
    return SimpleNamespace(
        working=+Counter(dict(rows(BY_STATE.format("('work')")))),
        waiting=+Counter(dict(rows(BY_STATE.format("('waiting', 'locked_out')")))),
        span_waits=+Counter(dict(rows("SELECT tid, coalesce(sum(wait_ns), 0) FROM spans GROUP BY tid"))),
        edges=set(rows(EDGES)),
        device_times=[time for (time,) in rows("SELECT duration_ns FROM memory_copies ORDER BY call_ns")],
    )


def read_all(recording, folder):
    """Asserts that all readers of the timeline agree, and gives their answer."""
    folder.mkdir()
    database = Database(recording, VIEWS)
    found = from_sql(lambda sql: list(Result(database, sql)))
    assert found.span_waits == found.waiting
    tasks = list(read_spans(database, ("task",)))
    ran = {task.line for task in tasks}
    linked = {(other.line, task.line) for task in tasks for other in task.dependences}
    assert linked >= {edge for edge in found.edges if ran.issuperset(edge)}
    timed = [time for time in found.device_times if time]

    export(recording, "sqlite", str(folder / "sqlite"), "stream", None, None)
    with closing(sqlite3.connect(folder / "sqlite")) as exported:
        assert from_sql(lambda sql: exported.execute(sql).fetchall()) == found

    export(recording, "perfetto", str(folder / "perfetto"), "stream", None, None)
    slices, waits = read_perfetto(folder / "perfetto").slices, Counter()
    for each in slices:
        tid, time = int(each.track.name.split()[2]) if "thread" in each.track.name else None, each.end - each.start
        waits[tid] += each.annotations.get("wait_ns", 0) + time * (each.kind in WAITS)
        waits[tid] -= time * (each.kind == "task" and bool(each.parent) and each.parent.kind in WAITS)
    assert +waits == found.waiting
    assert [each.end - each.start for each in slices if each.kind == "upload" and each.end > each.start] == timed
    export(recording, "otf2", str(folder / "otf2"), "stream", None, None)
    assert Counter(read_otf2(folder / "otf2")) == Counter((each.kind, each.start, each.end) for each in slices)

    plan = plan_picture(recording, 0, recording.wall_ns)
    results = walk(recording.processes, [*advice_passes(), partial(Draw, plan=plan)])
    picture = assemble(recording.processes, plan, results.of(Draw))
    for lane in picture.lanes:
        if lane.is_device:
            assert (lane.bars.end - lane.bars.start).tolist() == timed
            continue
        tid, band = int(lane.detail.split(",")[0].split()[1]), lane.shares.mean(axis=1) / FULL * recording.wall_ns
        assert sum(wait_ns for wait_ns, _ in lane.waits.values()) == found.waiting[tid]
        shown = [band[State.WORK], band[State.WAITING] + band[State.LOCKED_OUT]]
        assert shown == pytest.approx([found.working[tid], found.waiting[tid]], abs=recording.wall_ns / 5000)
    assert picture.unplaced == len(found.device_times) - len(timed)

    found.advice = advise(recording, results)
    found.summary = summarize(recording, results, found.advice)
    found.evidence = list(evidence_in(walk(recording.processes, [Search]).of(Search)[0].records))
    (device,) = found.summary.offload.devices
    assert (device.busy_ns or 0, device.untimed_operations) == (sum(timed), picture.unplaced)
    return found


@pytest.mark.parametrize("seed", SEEDS)
def test_every_reader_finds_the_truth(tmp_path, seed):
    truth = Generated(tmp_path, seed)
    recording, device_ns = truth.recording(), sum(filter(None, truth.device_times))
    with windows_of(window_for(seed) if seed % 2 else WHOLE):
        found = read_all(recording, tmp_path / "read")
    assert (found.working, found.waiting) == (in_ns(truth.working), in_ns(truth.waiting))
    assert (found.edges, found.device_times) == (truth.edges, truth.device_times)

    rows = found.summary.constructs
    assert sum(row.wait_ns for row in rows if row.kind == "parallel") == found.waiting.total()
    assert [row.total_ns for row in rows if row.kind == "upload"] == [device_ns]
    in_advice = sum(each.wait_ns for each in found.evidence if isinstance(each, RegionTime))
    assert in_advice == pytest.approx(found.waiting.total(), abs=10)
    assert [each.saving_ns for each in found.advice.findings if each.kind == "unused_transfer"] == [device_ns]
    if not seed % 2:  # A path is found window by window.
        spans = [each.span_ns for each in found.evidence if isinstance(each, TaskChain)]
        assert spans == [pytest.approx(truth.span * MS, abs=MS / 50)]


@pytest.mark.parametrize("seed", SEEDS)
def test_readers_agree_where_blocks_are_lost(tmp_path, seed, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(timeline, "MIN_EVENTS_TO_READ_AHEAD", 0)
    recording = Generated(tmp_path, seed).damaged_recording()
    with windows_of(window_for(seed)):
        found = read_all(recording, tmp_path / "read")
    assert "damaged" in {notice.code for notice in found.advice.warnings}
    database = Database(recording, VIEWS)
    whole = from_sql(lambda sql: list(Result(database, sql)))
    assert vars(whole) == {name: getattr(found, name) for name in vars(whole)}


def test_many_tasks_that_follow_many_give_as_many_rows(tmp_path):
    program = Program(tmp_path)
    with program.region(10) as team:
        tasks = [
            team[0].create(line, **{clause: 8})
            for line, clause in [(11, "depend_in"), (12, "depend_set")]
            for _ in range(100)
        ]
        for task in tasks:
            team[0].run(task, 1)
    database = Database(program.recording(), VIEWS)
    counts = "SELECT type, count(*), max(predecessors) FROM dependences GROUP BY type ORDER BY type"
    assert list(Result(database, counts)) == [("in", 100, 0), ("inoutset", 100, 100)]
    assert [task.line for task in list(read_spans(database, ("task",)))[-1].dependences] == [11] * 100


def test_the_page_walks_the_timeline_once(tmp_path, monkeypatch):
    recording, walked = Generated(tmp_path, 0).recording(), []
    monkeypatch.setattr(driver, "Timeline", lambda process: walked.append(process) or timeline.Timeline(process))
    write_page(recording, str(tmp_path / "page.html"), None, None)
    assert walked == list(recording.processes)
