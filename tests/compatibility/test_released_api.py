"""A program written against the Python API of release 0.1 keeps working. Names may be added here, never removed."""

import inspect
from importlib import import_module

import attrs
import pytest

import dualprof

PATHS = {
    "dualprof": "DualprofError Result Run Span Trace diff open",
    "dualprof.api": "DualprofError Result Run Span Trace diff open",
    "dualprof.errors": "DualprofError",
    "dualprof.annotate": "range pause resume",
    "dualprof.analyses.summary": "Summary",
    "dualprof.analyses.advice": "Advice Finding",
    "dualprof.analyses.diff": "Diff",
    "dualprof.analyses.status": "Status",
    "dualprof.analyses.runs": "RunInfo",
}
FIELDS = {
    "Summary": "run complete wall_ns events dropped_events timeline_end_ns started_ns breakdown processes "
    "ranks constructs offload findings efficiency warnings",
    "Breakdown": "serial_ns work_ns waiting_ns device_ns paused_ns",
    "ProcessSummary": "pid rank host threads peak_threads complete wall_ns command cpus breakdown",
    "Ranks": "count wall active slowest slowest_by",
    "Spread": "min_ns mean_ns max_ns",
    "Construct": "model kind file line function name count total_ns wait_ns bytes share timing approximate "
    "address location",
    "Location": "function file line address approximate",
    "Offload": "kernels transfers devices",
    "Transfer": "direction variable count bytes total_ns timing bytes_per_second file line places location",
    "Device": "pid rank device name peak_bytes busy_ns timing untimed_operations until_ns streams queues",
    "Lane": "id kernels copies bytes busy_ns",
    "Finding": "kind file line function count bytes saving_ns message fix source location aspect",
    "Efficiency": "parallel serial load_balance scheduling",
    "Notice": "code message",
    "Advice": "run wall_ns findings efficiency warnings",
    "Status": "run processes warnings",
    "ProcessStatus": "pid rank host alive exited threads deadlocked",
    "ThreadStatus": "tid stack holder quiet_ns",
    "Frame": "kind file line function name state elapsed_ns location",
    "Holder": "tid file line function location",
    "RunInfo": "run started_ns wall_ns complete running processes events command",
    "Diff": "before after losses gains rows warnings groups",
    "Side": "run command complete processes threads wall_ns launches upload_bytes download_bytes",
    "Change": "measure function file line before after growth variables message location",
    "Row": "kind function before after",
    "Span": "id model kind name file line function pid rank tid start_ns duration_ns own_ns wait_ns counted "
    "unfinished device stream queue bytes timing",
}


@pytest.mark.parametrize("module", PATHS)
def test_names_import_from_where_they_did(module):
    assert [name for name in PATHS[module].split() if not callable(getattr(import_module(module), name))] == []


def objects_in(value):
    if isinstance(value, tuple | list):
        for item in value:
            yield from objects_in(item)
    elif attrs.has(type(value)) and type(value).__name__ in FIELDS:
        yield value
        yield from objects_in([getattr(value, name) for name in FIELDS[type(value).__name__].split()])


def test_results_keep_their_attributes_and_are_frozen(unpack):
    results = []
    for name in ("killed", "ranks", "hashes", "threads"):
        unpack(name)
        run = dualprof.open().run()
        results += [run.summary(), run.advice(), run.status(), run.info(), next(run.spans())]
        results.append(dualprof.diff(before=run.only_rank(0) if name == "ranks" else run, after=run))
    found = {type(each).__name__: each for each in objects_in(results)}
    assert found.keys() >= FIELDS.keys() - {"Holder", "Change"}
    for name, each in found.items():
        with pytest.raises(attrs.exceptions.FrozenInstanceError):
            setattr(each, FIELDS[name].split()[0], None)


def test_calls_take_their_arguments(unpack):
    unpack("ranks")
    with dualprof.open(path="trace.db", read_only=True) as trace:
        run = trace.run(number=1)
        assert [each.number for each in trace.runs] == [1]
        assert len(run.merged_with(run).only_rank(rank=2).summary(scheduler=None).processes) == 1
        assert run.advice(scheduler=None).run == 1
        assert dualprof.diff(run, run).above(percent=0) == []
        result = run.query(sql="SELECT line FROM spans WHERE kind = ?", parameters=["parallel"])
        assert list(result) == [(46,)] * 6
        assert result.to_numpy()["line"].tolist() == result.to_pandas().line.tolist() == [46] * 6
        assert (next(result.pages())[0], result.warnings) == (["line"], ())
        with pytest.raises(dualprof.DualprofError):
            trace.run(2)
    assert list(inspect.signature(dualprof.Trace.keep).parameters)[:2] == ["self", "count"]


def test_spans_keep_their_links(unpack):
    unpack("tasks_gcc")
    run = dualprof.open("trace.db").run()
    region = next(run.spans("parallel", "teams"))
    assert [part.region for part in region.implicit_tasks] == [region] * 2
    assert region.children[0].parent == region
    last = next(task for task in run.spans("task") if task.line == 28)
    assert sorted(task.line for task in last.dependences) == [24, 26]
    assert (last.creator.kind, last.construct) == ("implicit_task", None)
