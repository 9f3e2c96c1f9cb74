"""Partners by place and across models, and work that only moved."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dualprof import units
from dualprof.analyses.diff import compare
from dualprof.reports.diff import print_diff
from tests.compare.test_diff_rules import lines, row, run
from tests.support.profiling import cli_json, record
from tests.support.toolchains import ROOT, build, line_of

BRANCHES = ROOT / "tests" / "programs" / "diff" / "branches.c"
MODELS = ROOT / "tests" / "programs" / "diff" / "three_models.c"
SIGNED_ZERO = re.compile(r"[-+]0(\.0+)?(%| |$)")


def partners(folder, field, kinds=("parallel", "compute")):
    rows = [each for each in cli_json(folder, "diff")["rows"] if each["kind"] in kinds]
    return {tuple((each[side] or {}).get(field) for side in ("before", "after")) for each in rows}


@pytest.mark.parametrize(
    ("before", "after", "flags", "expected"),
    [
        ((10, 0, 0), (60, 10, 0), (), {(0, 0), (None, 1)}),
        ((10, 0, 0), (60, 10, 0), ("-O1",), {(0, 0), (None, 1)}),
        ((1, 1, 0), (0, 1, 1), (), {(0, None), (1, 1), (None, 2)}),
    ],
)
def test_one_source_pairs_by_place(tmp_path, before, after, flags, expected):
    record([build(BRANCHES, "clang", "-fopenmp"), *before], tmp_path)
    record([build(BRANCHES, "clang", "-fopenmp", *flags), *after], tmp_path, {"OMP_NUM_THREADS": 1})
    places = {None: None, **{i: line_of(BRANCHES, name) for i, name in enumerate(("first", "second", "third"))}}
    assert partners(tmp_path, "line") == {(places[old], places[new]) for old, new in expected}


@pytest.mark.parametrize("shift", [0, 4, 10])
def test_neighbours_tell_how_far_an_edit_moved_a_function(shift):
    before = run(row("parallel", "above", 1), row("parallel", "f", 20, 30), row("parallel", "below", 50))
    moved = [("above", 1, 0), ("f", 20, 90), ("f", 30, 30), ("below", 50, 0)]
    after = run(*(row("parallel", name, line + shift, ms) for name, line, ms in moved))
    assert {(20, 20 + shift), (None, 30 + shift)} < lines(compare(before, after), "parallel")


def test_times_at_another_thread_count_do_not_choose_the_partner():
    before = run(row("parallel", "f", 10, 100), thread_count=2)
    after = run(row("parallel", "f", 10, 300), row("parallel", "f", 20, 100), thread_count=1)
    assert lines(compare(before, after), "parallel") == {(10, 10), (None, 20)}


def test_openacc_pairs_with_host_openmp(tmp_path):
    for flags in (["-fopenacc"], ["-fopenmp", "-DHOST"]):
        record([build(MODELS, "gcc", *flags)], tmp_path)
    assert partners(tmp_path, "kind") == {("compute", "parallel")}


def test_a_partly_ported_function_keeps_its_other_partners():
    before = run(*(row("parallel", "f", line, 50) for line in (10, 20, 30)))
    after = run(row("parallel", "f", 10, 50), row("compute", "f", 20, 50), row("parallel", "f", 30, 50))
    diff = compare(before, after)
    assert (lines(diff, "parallel"), lines(diff, "compute")) == ({(10, 10), (30, 30)}, {(20, 20)})


def test_a_port_that_queues_its_work_gains_nothing(tmp_path):
    for flag in ("-fopenacc", "-fopenmp"):
        record([build(MODELS, "gcc", flag)], tmp_path)
    result = cli_json(tmp_path, "diff")
    assert [gain for gain in result["gains"] if gain["measure"] == "time_ns"] == []
    assert [change["function"] for change in result["moved"]] == ["work"]


@pytest.mark.parametrize(
    ("kind", "taker"),
    [
        ("compute", row("taskwait", "main", 9, 400)),
        ("compute", row("wait", "main", 9, 400)),
        ("loop", row("barrier", "f", 9, 400)),
        ("parallel", row("parallel", "f", 9, 400)),
        ("parallel", row("compute", "helper", 9, 400)),
    ],
)
def test_a_true_gain_elsewhere_does_not_vouch_for_work_that_moved(kind, taker, capsys):
    before = run(row(kind, "f", 1, 401), row("parallel", "g", 50, 1500), wall_ms=2000)
    after = run(row(kind, "f", 1, 1), taker, row("parallel", "g", 50, 500), wall_ms=1000)
    print_diff(diff := compare(before, after), None)
    assert [gain.function for gain in diff.gains] == ["g", None]
    text = capsys.readouterr().out
    assert "May have moved: f" in text
    assert "-100%" not in text


def test_work_that_left_every_construct_is_no_gain():
    assert compare(run(row("parallel", "f", 1, 500)), run(row("parallel", "f", 1, 100))).gains == ()
    before = run(row("parallel", "f", 1, 300), row("parallel", "g", 9, 600))
    after = run(row("parallel", "g", 9, 100), wall_ms=500)
    assert [gain.function for gain in compare(before, after).gains] == ["g", None]


def test_a_gain_says_what_part_may_have_moved():
    after = run(row("parallel", "f", 1, 100), row("parallel", "f", 9, 100), wall_ms=700)
    gain = compare(run(row("parallel", "f", 1, 500)), after).gains[0]
    assert gain.message.endswith("-80%), but its function's other constructs take 100 ms more")


def test_work_that_came_out_of_a_wait_passes_the_gate():
    before = run(row("compute", "f", 1, 1), row("taskwait", "main", 9, 400))
    assert compare(before, run(row("compute", "f", 1, 401))).above(10) == []


def test_a_run_that_was_cut_short_gains_nothing():
    after = run(row("parallel", "f", 1, 100), wall_ms=200, exited=False)
    assert compare(run(row("parallel", "f", 1, 900)), after).gains == ()


@pytest.mark.parametrize("ms", [499.9, 500, 500.1])
def test_no_change_has_no_sign(ms, capsys):
    print_diff(diff := compare(run(row("parallel", "f", 1, 500)), run(row("parallel", "f", 1, ms), wall_ms=999.9)), 9)
    text = " ".join([capsys.readouterr().out, *(change.message for change in (*diff.losses, *diff.gains))])
    assert " 0%" in text
    assert not SIGNED_ZERO.search(text)


@given(st.floats(-1, 1))
def test_no_unit_signs_zero(value):
    for show in (units.duration, units.size, units.percent):
        assert not SIGNED_ZERO.match(show(value))
