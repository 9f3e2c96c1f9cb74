"""Constructs that several places or template instantiations share."""

import random
from collections import Counter
from functools import partial

import pytest

import dualprof
from tests.support.callers import PASSIVE, PROGRAMS, callers, program
from tests.support.profiling import cli, cli_json, record, summary
from tests.support.toolchains import build, line_of

in_templates, in_wrappers = (partial(line_of, PROGRAMS / name) for name in ("templates.cpp", "wrappers.c"))
DIRECTIVE = line_of(PROGRAMS / "loops.hpp", "directive")
FIRST, UNEVEN, LAST = map(in_templates, ("first", "uneven", "last"))
SPLIT = {(FIRST, None): 6, (UNEVEN, None): 3, (LAST, "last"): 2}


def imbalance(folder):
    return next(finding for finding in summary(folder).findings if finding.kind == "imbalance")


@pytest.fixture(scope="module")
def templates(tmp_path_factory):
    """In its second run the last loop is slower."""
    folder = tmp_path_factory.mktemp("templates")
    for last_ms in (10, 300):
        record([program("templates.cpp"), last_ms], folder, PASSIVE)
    return folder


@pytest.mark.parametrize("how", [("gcc",), ("gcc", "-O0"), ("clang",)], ids="".join)
def test_a_template_is_split_by_the_lines_that_use_it(how, tmp_path):
    record([program("templates.cpp", *how)], tmp_path, PASSIVE)
    assert callers(summary(tmp_path), DIRECTIVE) == SPLIT
    finding = imbalance(tmp_path)
    assert (finding.file, finding.line, finding.function) == (str(PROGRAMS / "templates.cpp"), UNEVEN, "main")
    assert f"The directive is at loops.hpp:{DIRECTIVE}" in finding.message
    assert "schedule(dynamic)" in finding.fix


def test_the_commands_agree(templates):
    [row] = (row for row in cli_json(templates, "summarize")["constructs"] if row["kind"] == "parallel")
    assert (row["line"], row["count"]) == (DIRECTIVE, 11)
    parts = {(part["line"], part["name"], part["count"], part["total_ns"], part["wait_ns"]) for part in row["callers"]}
    assert next(part["wait_ns"] for part in row["callers"] if part["line"] == UNEVEN) > 100e6
    with dualprof.open(templates / "trace.db") as trace:
        query = trace.run().query
        assert set(map(tuple, query("SELECT caller_line, caller_name, count, total_ns, wait_ns FROM callers"))) == parts
        by_regions = query("SELECT caller_line, caller_name, count(*) FROM regions GROUP BY ALL")
        assert {(line, name): count for line, name, count in by_regions} == SPLIT
    assert f"templates.cpp:{UNEVEN} main via loops.hpp:{DIRECTIVE}" in cli(templates, "summarize").stdout
    assert "callers" not in cli(templates, "summarize", "--format", "csv").stdout.split("\n")[0]


def test_diff_names_the_caller_that_changed(templates):
    changes = cli_json(templates, "diff")
    losses = [loss["line"] for loss in changes["losses"] if "parallel" in loss["message"]]
    assert losses[0] == LAST
    assert DIRECTIVE not in losses
    assert [row["after"]["line"] for row in changes["rows"] if row["kind"] == "parallel"] == [DIRECTIVE]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_function_is_split_and_the_caller_that_loses_is_named(compiler, tmp_path):
    record([program("wrappers.c", compiler), "one"], tmp_path, PASSIVE)
    found = summary(tmp_path)

    def expected(**counts):
        return {(in_wrappers(marker), None): count for marker, count in counts.items()}

    assert callers(found, in_wrappers("apply")) == expected(even=2, uneven=2)
    assert callers(found, in_wrappers("bare")) == expected(twice=2, once=1)
    assert callers(found, in_wrappers("meet"), "barrier") == expected(early=3, late=3)
    assert callers(found, in_wrappers("alone")) == {}
    losers = [finding.line for finding in found.findings if finding.kind == "imbalance"]
    assert losers[0] == in_wrappers("uneven")


def test_a_loss_that_all_callers_have_stays_at_the_directive(tmp_path):
    for which in ("one", "all"):
        record([program("wrappers.c"), which], tmp_path, PASSIVE)
    finding = imbalance(tmp_path)
    assert finding.line == in_wrappers("apply")
    assert all(f"wrappers.c:{in_wrappers(marker)} (" in finding.message for marker in ("even", "uneven"))


def test_fortran(tmp_path):
    record([program("shared.f90")], tmp_path, PASSIVE)
    line = partial(line_of, PROGRAMS / "shared.f90")
    assert callers(summary(tmp_path), line("directive")) == {(line("thrice"), None): 3, (line("once"), None): 1}


def test_callers_outlive_the_program(tmp_path):
    copy = tmp_path / "copy"
    copy.write_bytes(program("templates.cpp").read_bytes())
    copy.chmod(0o755)
    record([copy], tmp_path, {**PASSIVE, "DUALPROF_SAMPLE": "off"})
    assert callers(summary(tmp_path)) == SPLIT
    copy.unlink()
    assert callers(summary(tmp_path)) == SPLIT


@pytest.mark.parametrize(("seed", "compiler"), [(1, "gcc"), (2, "clang")])
def test_random_call_graphs_have_exact_counts(seed, compiler, tmp_path):
    """Function 0 holds the region, and the others call those before them. The compiler inlines what it likes."""
    chance, calls = random.Random(seed), {}
    lines = ["volatile int sink;", "static void f0(void) {", "#pragma omp parallel num_threads(2)", "sink = 0;", "}"]
    for number in range(1, 7):
        lines.append(f"static void f{number}(void) {{")
        calls[number] = []
        for callee in (0, *chance.choices(range(number), k=2), number - 1):
            times = chance.randint(1, 2)
            lines += [f"for (volatile int i = 0; i < {times}; i++)", f"f{callee}();", f"sink = {len(lines)};"]
            calls[number].append((callee, times, len(lines) - 1))
        lines.append("}")
    (tmp_path / "graph.c").write_text("\n".join([*lines, "int main(void) { f6(); return 0; }\n"]))
    runs, expected = Counter({6: 1}), Counter()
    for number in reversed(calls):
        for callee, times, line in calls[number]:
            runs[callee] += runs[number] * times
            expected[line, None] += runs[number] * times * (callee == 0)
    record([build(tmp_path / "graph.c", compiler, "-fopenmp")], tmp_path, {**PASSIVE, "OMP_THREAD_LIMIT": 1})
    assert callers(summary(tmp_path)) == +expected


def test_processes_add_up(tmp_path):
    record(["sh", "-c", '"$0" && "$0"', program("templates.cpp")], tmp_path, {**PASSIVE, "DUALPROF_RUN": "both"})
    assert callers(summary(tmp_path)) == {key: 2 * count for key, count in SPLIT.items()}
