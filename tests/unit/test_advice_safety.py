"""Each fix says when it would change results, and none advises what the source has."""

import pytest

from dualprof.model import Kind
from tests.support.advice import advice_of
from tests.support.traces import Program

LOOP = "for (int i = 0; i < n; i++) work(i);"
DO = "do i = 1, n\ncall work(i)\nend do"


def fix_for(folder, name, text, kind, line):
    """The fix for a slow construct on that line of the text, whose first line begins the region."""
    (folder / name).write_text(text)
    program = Program(folder, file=str(folder / name))
    with program.region(1) as team:
        team[0].do(kind, line, 100)
    (finding,) = advice_of(program).findings
    assert finding.line == line
    return finding.fix


def two_loops(prelude="", first=""):
    return f"#pragma omp parallel\n{{ {prelude}\n#pragma omp for {first}\n{LOOP}\n#pragma omp for\n{LOOP}\n}}\n"


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("a.c", two_loops("int me = omp_get_thread_num();"), 5),
        ("a.c", two_loops(first="schedule(static) \\\n nowait"), 6),
        ("a.c", two_loops("static _Thread_local int next;"), 3),
        ("a.f90", f"!$omp parallel\n!$omp do\n{DO}\n!$omp end do nowait\n!$omp do\n{DO}\n!$omp end parallel\n", 2),
        ("a.f90", f"!$omp parallel\nme = OMP_GET_THREAD_NUM()\n!$omp do\n{DO}\n!$omp do\n{DO}\n!$omp end parallel", 3),
    ],
)
def test_loops_that_rely_on_one_partition_keep_their_schedule(tmp_path, name, text, line):
    fix = fix_for(tmp_path, name, text, Kind.LOOP, line)
    assert fix.startswith("Keep the schedule")
    assert "schedule(" not in fix


def test_independent_loops_get_a_schedule_and_its_condition(tmp_path):
    elsewhere = "int me(void) { return omp_get_thread_num(); }\n"
    fix = fix_for(tmp_path, "a.c", two_loops("// omp_get_thread_num") + elsewhere, Kind.LOOP, 5)
    assert "`schedule(dynamic)`" in fix
    assert "changes results if the code relies on which thread" in fix


def test_the_thread_number_in_one_loop_makes_the_warning_firm(tmp_path):
    text = "#pragma omp parallel for\nfor (int i = 0; i < n; i++) sums[omp_get_thread_num()] += i;\n"
    assert "uses the thread number" in fix_for(tmp_path, "a.c", text, Kind.LOOP, 1)


@pytest.mark.parametrize(
    ("name", "text", "kind", "clause"),
    [
        ("a.c", "#pragma omp single nowait\nwork();", Kind.SINGLE, "nowait"),
        ("a.c", "#pragma omp masked\nwork();", Kind.MASKED, "nowait"),
        ("a.f90", "!$omp single\ncall work()\n!$omp end single nowait", Kind.SINGLE, "nowait"),
        ("a.c", f"#pragma omp for \\\n schedule(dynamic)\n{LOOP}", Kind.LOOP, "schedule(dynamic)"),
        ("a.c", f"#pragma omp for schedule(static,1)\n{LOOP}", Kind.LOOP, "schedule(static, 1)"),
        ("a.f90", f"!$omp do schedule(guided) &\n!$omp collapse(2)\n{DO}", Kind.LOOP, "collapse"),
    ],
)
def test_a_clause_that_is_there_or_cannot_be_is_not_advised(tmp_path, name, text, kind, clause):
    assert clause not in fix_for(tmp_path, name, f"\n{text}\n", kind, 2)
