"""Spans as objects with their links, columns, and the examples of the docs."""

import re
import shlex
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import attrs
import pytest

import dualprof
from dualprof.cli.parser import dispatch
from dualprof.query import VIEWS
from tests.support.exports import MIXED
from tests.support.profiling import execute
from tests.support.toolchains import ROOT, line_of


def examples(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert found
    return found


@pytest.mark.parametrize("name", ["gcc", "clang", "ranks"])
def test_regions_lead_to_their_implicit_tasks(recorded, name):
    regions = list(recorded(name)[0].spans("parallel"))
    assert len(regions) == (9 if name == "ranks" else 3)
    assert [region.start_ns for region in regions] == sorted(region.start_ns for region in regions)
    for region in regions:
        members = region.implicit_tasks
        assert attrs.has(type(region))
        assert (region.parent, region.region) == (None, None)
        assert len({member.tid for member in members}) == len(members) == 2
        assert {member.region for member in members} == {region}
        assert [member.parent for member in members if member.tid == region.tid] == [region]
        assert region.children == tuple(member for member in members if member.tid == region.tid)


@pytest.mark.parametrize("name", ["gcc", "clang", "ranks"])
def test_tasks_lead_to_their_creators_and_dependences(recorded, name):
    marker = {line_of(MIXED, each): each for each in ("top", "left", "right", "bottom", "mother", "daughter")}
    follows = {"top": [], "left": ["top"], "right": ["top"], "bottom": ["left", "right"], "mother": [], "daughter": []}
    tasks = [task for task in recorded(name)[0].spans("task") if task.line in marker]
    assert len(tasks) == 6 * (9 if name == "ranks" else 3)
    for task in tasks:
        assert sorted(marker[each.line] for each in task.dependences) == follows[marker[task.line]]
        assert {each.region for each in (task.creator, *task.dependences)} == {task.region}
        if marker[task.line] == "daughter":
            assert marker[task.creator.line] == "mother"
        else:
            assert task.creator.kind == "implicit_task"


def test_operations_lead_to_their_constructs_and_queues(recorded):
    kernels = [kernel for kernel in recorded("named_queues")[0].spans("kernel") if kernel.stream is not None]
    assert {(kernel.stream, kernel.queue) for kernel in kernels} == {(1, 11), (2, 12)}
    for kernel in kernels:
        assert (kernel.parent.kind, kernel.construct.kind) == ("launch", "compute")
        assert kernel.construct.line == kernel.line


def test_a_misspelt_kind_is_refused(recorded):
    with pytest.raises(dualprof.DualprofError, match="'kernels'"):
        recorded("gcc")[0].spans("task", "kernels")


def test_columns_mask_what_is_unknown(recorded, monkeypatch):
    result = recorded("gcc")[0].query("SELECT line, rank FROM spans WHERE kind = ?", ["parallel"])
    columns = result.to_numpy()
    assert columns["line"].tolist() == [line_of(MIXED, "region")] * 3
    assert columns["rank"].mask.all()
    assert result.to_pandas()["rank"].isna().tolist() == [True] * 3
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(dualprof.DualprofError, match="pip install"):
        result.to_pandas()


def test_requests_that_would_lose_data_are_refused(recorded):
    run, path = recorded("gcc")
    with pytest.raises(ValueError, match="only_rank"):
        run.merged_with(run.only_rank(1))
    with dualprof.open(path) as trace, pytest.raises(ValueError, match="cannot keep -1"):
        trace.keep(-1)


def test_summarize_loads_no_heavy_library(recorded, tmp_path):
    script = """import sys, dualprof
assert "numpy" not in sys.modules
from dualprof.cli import main
assert main() == 0
assert not {"duckdb", "pandas", "otf2", "perfetto", "distributed"} & set(sys.modules)"""
    assert "parallel" in execute([sys.executable, "-c", script, "summarize", recorded("gcc")[1]], tmp_path).stdout


def test_the_documented_python_runs(recorded, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(recorded("gcc")[1], "trace.db")
    shutil.copy(recorded("clang")[1], "before.db")
    names = {}
    for example in examples("api.md", "python"):
        exec(example, names)
        assert capsys.readouterr().out, example


def test_the_documented_queries_find_rows(recorded):
    for sql in examples("query.md", "sql"):
        assert any(list(recorded(name)[0].query(sql)) for name in ("gcc", "queues", "only_samples")), sql


def test_the_documented_commands_run(recorded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(recorded("long")[1], "trace.db")
    for line in "".join(examples("exports.md", "sh") + examples("query.md", "sh")).splitlines():
        assert dispatch(shlex.split(line)[1:]) == 0


def test_every_column_is_documented(recorded):
    words = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "query.md").read_text()))
    for view in VIEWS:
        assert {view, *(row[0] for row in recorded("gcc")[0].query(f"DESCRIBE {view}"))} <= words


def test_results_have_public_classes_and_the_package_a_version(recorded, capsys):
    run, _ = recorded("gcc")
    assert isinstance(run.summary(), dualprof.Summary)
    assert isinstance(run.advice(), dualprof.Advice)
    assert isinstance(dualprof.diff(run, run), dualprof.Diff)
    assert "also" in attrs.fields_dict(dualprof.Finding)
    dispatch(["--version"])
    assert capsys.readouterr().out == f"dualprof {dualprof.__version__}\n"


def test_export_and_report_write_what_the_commands_do_from_any_thread(recorded, tmp_path):
    run, trace = recorded("killed")
    with ThreadPoolExecutor(1) as thread:
        warnings = thread.submit(run.export, tmp_path / "ours", "perfetto", start_ns=1000).result()
        thread.submit(run.report, tmp_path / "ours.html", end_ns=10**9).result()
    assert "unfinished" in {notice.code for notice in warnings}
    dispatch(["export", str(trace), "--to", "perfetto", "--start", "1us", "-o", str(tmp_path / "theirs")])
    dispatch(["report", str(trace), "--end", "1s", "-o", str(tmp_path / "theirs.html")])
    for suffix in ("", ".html"):
        assert (tmp_path / f"ours{suffix}").read_bytes() == (tmp_path / f"theirs{suffix}").read_bytes()
    with pytest.raises(dualprof.DualprofError, match="the formats are"):
        run.export(tmp_path / "other", "pdf")
