"""The diff's rules, on hand-built recordings."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dualprof.analyses.constructs import list_constructs
from dualprof.analyses.diff import compare
from dualprof.analyses.diff.clauses import copied_variables
from dualprof.model import Kind, Location, Process, Recording, Site, Totals
from dualprof.reports.diff import print_diff, print_diff_as_csv

MS = 1_000_000
MIB = 1 << 20


def row(kind, function, line, ms=0, count=1, size=0, name=None, file="a.c", device_ms=0):
    totals = Totals(count, round(ms * MS), round(ms * MS), 0, size, device_ms * MS, count if device_ms else 0)
    return Site(Kind[kind.upper()], "openmp", Location(function, file, line), name), totals


def run(*rows, wall_ms=1000, **facts):
    sites, totals = ({index: row[part] for index, row in enumerate(rows)} for part in (0, 1))
    return Recording(1, 0, (Process(end_ns=wall_ms * MS, sites=sites, totals=totals, **facts),))


def lines(diff, kind):
    return {
        (each.before and each.before.line, each.after and each.after.line) for each in diff.rows if each.kind == kind
    }


def first_line(diff, capsys):
    print_diff(diff, None)
    return capsys.readouterr().out.splitlines()[0]


def test_moved_lines_and_renamed_files_keep_their_partners():
    before = run(row("parallel", "f", 10, 50), row("parallel", "f", 20, 5), row("parallel", "g", 30, 9))
    after = run(
        *(row("parallel", name, line, ms, file="b.c") for name, line, ms in [("g", 1, 9), ("f", 20, 5), ("f", 31, 50)])
    )
    assert lines(compare(before, after), "parallel") == {(10, 20), (20, 31), (30, 1)}


@pytest.mark.parametrize("place", range(4))
def test_an_inserted_or_removed_construct_shifts_no_other(place):
    times = [10, 40, 160]
    longer = [*times[:place], 1000, *times[place:]]
    before, after = (run(*(row("parallel", "f", 1 + i, ms) for i, ms in enumerate(each))) for each in (times, longer))
    expected = {(None, 1 + place), *((1 + i, 1 + i + (i >= place)) for i in range(3))}
    assert lines(compare(before, after), "parallel") == expected
    assert lines(compare(after, before), "parallel") == {pair[::-1] for pair in expected}


def test_counts_outweigh_times_in_finding_the_partner():
    after = run(row("compute", "f", 5, 20, count=1), row("compute", "f", 9, 90, count=100))
    assert lines(compare(run(row("compute", "f", 5, 20, count=100)), after), "compute") == {(None, 5), (5, 9)}


def test_ranges_and_data_constructs_go_by_name():
    before = run(row("range", "f", 1, name="x"), row("range", "f", 2, name="y"), row("data", "f", 3, name="update"))
    after = run(row("range", "f", 1, name="y"), row("range", "f", 2, name="x"), row("data", "f", 3, name="enter data"))
    diff = compare(before, after)
    assert lines(diff, "range") == {(1, 2), (2, 1)}
    assert lines(diff, "data") == {(3, None), (None, 3)}


def test_functions_of_one_name_in_two_files_stay_apart():
    before = run(row("parallel", "init", 1, file="a.c"), row("parallel", "init", 2, file="m.c"))
    after = run(row("parallel", "init", 3, file="m.c"), row("parallel", "init", 4, file="z.c"))
    assert lines(compare(before, after), "parallel") == {(2, 3), (1, 4)}


def kernel(function, line, *uploads, ms=20):
    copies = [row("upload", function, line, 1, count, size, name) for name, count, size in uploads]
    return [row("compute", function, line, ms, 20), row("kernel", function, line, ms, 20, name=f"k{line}"), *copies]


def test_merged_copies_meet_named_ones_and_the_culprit_is_found(capsys):
    before = run(*kernel("f", 1, (None, 20, 20 * MIB)), *kernel("g", 2))
    after = run(*kernel("f", 7, ("u[0:n]", 20, 20 * MIB), ("w[0:m]", 20, 60 * MIB)), *kernel("g", 8, ms=900))
    diff = compare(before, after)
    (upload,) = [each for each in diff.rows if each.kind == "upload"]
    assert (upload.before.bytes, upload.after.bytes) == (20 * MIB, 80 * MIB)
    assert lines(diff, "kernel") == {(1, 7), (2, 8)}
    expected = "Lost: f uploads 60.0 MiB more (20.0 MiB -> 80.0 MiB): w, in 20 transfers at a.c:7"
    assert first_line(diff, capsys) == expected


def test_a_culprit_that_cannot_be_told_apart_is_not_guessed(capsys):
    before = run(*kernel("f", 1, (None, 20, 20 * MIB)))
    after = run(*kernel("f", 7, ("u", 20, 20 * MIB), ("w", 20, 20 * MIB)))
    assert "among u, w" in first_line(compare(before, after), capsys)


def test_named_copies_pair_by_variable():
    before = run(*kernel("f", 1, ("u[0:n]", 20, 9 * MIB), ("w[0:n]", 1, MIB)))
    after = run(*kernel("f", 1, ("u[:n]", 20, 9 * MIB), ("w[:n]", 5, 5 * MIB)))
    diff = compare(before, after)
    uploads = {each.after.name: (each.before.bytes, each.after.bytes) for each in diff.rows if each.kind == "upload"}
    assert uploads == {"u[:n]": (9 * MIB, 9 * MIB), "w[:n]": (MIB, 5 * MIB)}
    assert diff.losses[0].variables == ("w",)


def test_scalars_and_copies_that_only_moved_are_no_loss(capsys):
    before = run(*kernel("f", 1, ("u", 1, MIB)), *kernel("g", 2))
    after = run(*kernel("f", 1), *kernel("g", 2, ("u", 1, MIB)), *kernel("h", 3, (None, 10_000, 80_000)))
    diff = compare(before, after)
    assert diff.losses == ()
    assert first_line(diff, capsys).startswith("No clear change")


def test_transfers_that_a_runtime_hides_are_null_and_no_loss():
    hidden = {f"callback.{name}": "never" for name in ("target_data_op_emi", "target_data_op")}
    diff = compare(run(*kernel("f", 1), facts=hidden), run(*kernel("f", 1, ("u", 1, MIB))))
    assert (diff.before.upload_bytes, diff.after.upload_bytes, diff.losses) == (None, MIB, ())
    assert [notice.message[:22] for notice in diff.warnings] == ["before: not observable"]


@pytest.mark.parametrize(
    ("kind", "before_ms", "after_ms", "fails"),
    [
        ("parallel", 100, 111, True),
        ("parallel", 100, 109, False),
        ("parallel", 100, 50, False),
        ("parallel", 0.1, 9, False),
        ("parallel", 0.1, 30, True),
        ("barrier", 20, 200, False),
    ],
)
def test_the_gate_judges_only_what_is_long_enough(kind, before_ms, after_ms, fails):
    diff = compare(run(row(kind, "f", 1, before_ms)), run(row(kind, "f", 1, after_ms)))
    assert bool(diff.above(10)) == fails


def test_the_gate_ignores_what_is_a_sliver_of_a_long_run():
    before, after = (run(row("parallel", "f", 1, ms), wall_ms=60_000) for ms in (20, 80))
    assert compare(before, after).above(10) == []


def test_the_gate_sees_new_constructs_through_the_wall_time():
    diff = compare(run(row("parallel", "f", 1, 500)), run(row("parallel", "g", 1, 1500), wall_ms=2000))
    assert [loss.measure for loss in diff.above(10)] == ["wall_ns"]
    assert diff.losses[0].message == "g: parallel at a.c:1 is new, and takes 1.50 s"
    assert "no_partners" in {notice.code for notice in diff.warnings}


def test_a_renamed_function_is_no_loss():
    diff = compare(run(row("parallel", "f", 1, 500)), run(row("parallel", "g", 1, 500), wall_ms=1010))
    assert [change.measure for change in (*diff.losses, *diff.gains)] == ["wall_ns"]


def test_the_gate_sees_an_asynchronous_kernel_slow_down():
    before, after = (run(row("compute", "f", 1, 1), row("kernel", "f", 1, 1, device_ms=ms)) for ms in (100, 200))
    assert [loss.message.split(" at ")[0] for loss in compare(before, after).above(10)] == ["f: kernel"]


def test_queuing_is_not_compared_with_running(capsys):
    before, after = (run(row("compute", "f", 1, ms), row("kernel", "f", 1, 1, device_ms=100)) for ms in (1, 101))
    print_diff(diff := compare(before, after), None)
    assert diff.losses == ()
    assert "before, queued" in capsys.readouterr().out


def test_names_stay_text(capsys):
    diff = compare(*(run(row("range", "=f", 1, ms, name="[red]\x1b[2J")) for ms in (100, 300)))
    assert "range [red]\\x1b[2J at" in first_line(diff, capsys)
    print_diff_as_csv(diff)
    assert capsys.readouterr().out.splitlines()[1].startswith("range,'=f,")


@pytest.mark.parametrize(
    ("name", "text", "up", "down"),
    [
        ("a.c", "#pragma omp target device(1) map(always, to: a[0:f(n)], s.b[:2]) \\\n map(c)", "a s.b c", "c"),
        ("a.c", "#pragma omp target update to(a[0:n]) from(b[0:n])", "a", "b"),
        ("a.c", "#pragma acc data copyin(readonly: a[0:n]) copy(b) present(c) create(d)", "a b", "b"),
        ("a.f90", "!$acc update device(a(1:size(a)), b) &\n!$acc self(c(:, 2))", "a b", "c"),
        ("a.c", "#pragma omp target update to(a[0:len[k]], b[i[j[0]]:1])", "a b", ""),
        ("a.c", "int main(void);", "", ""),
    ],
)
def test_variables_are_read_from_the_directive(tmp_path, name, text, up, down):
    (tmp_path / name).write_text(text + "\n")
    found = [copied_variables(str(tmp_path / name), 1, direction) for direction in ("upload", "download")]
    assert found == [up.split(), down.split()]


ROWS = st.lists(
    st.builds(
        row,
        st.sampled_from(["parallel", "loop", "compute", "data", "kernel", "upload", "download", "range"]),
        st.sampled_from(["f", "g", None]),
        st.sampled_from([None, 1, 2, 3]),
        st.integers(0, 50),
        st.integers(1, 3),
        st.sampled_from([0, 8, MIB]),
        st.sampled_from([None, "u[0:n]", "u[1:2]", "update"]),
        st.sampled_from([None, "a.c", "b.c"]),
    ),
    max_size=12,
)


def sums(constructs):
    found = Counter()
    for each in filter(None, constructs):
        found.update({(each.function, each.kind, "count"): each.count, (each.kind, "bytes"): each.bytes or 0})
    return found


@given(ROWS, ROWS)
def test_every_construct_is_counted_once_and_a_run_equals_itself(old, new):
    before, after = run(*old), run(*new)
    diff = compare(before, after)
    assert sums(each.before for each in diff.rows) == sums(list_constructs(before.processes))
    assert sums(each.after for each in diff.rows) == sums(list_constructs(after.processes))
    print_diff(diff, None)
    same = compare(before, before)
    assert all(each.before == each.after for each in same.rows)
    assert same.losses == same.gains == ()
