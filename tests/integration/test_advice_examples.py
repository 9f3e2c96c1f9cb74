"""The advice on examples/, as real compilers build them.

A busy machine adds findings and lengthens sleeps, so these tests ask only that the planted ones are there and large
enough. Their order, their errors and what a repair leaves are measured by `python -m benchmarks predictions`.
"""

import csv
import inspect
import io

import pytest

import dualprof
from tests.support.offload import clang_program, nvptx_program, standin_environment
from tests.support.profiling import cli, cli_json, record
from tests.support.toolchains import ROOT, build, line_of

EXAMPLES = ROOT / "examples"
PROGRAMS = ROOT / "tests" / "programs" / "advice"
SCALES = {"imbalance": 0.02, "contention": 0.02, "serial": 0.02, "task_chain": 0.02}
DEVICE_SCALES = {
    "duplicate_transfer": 0.05,
    "round_trip": 0.05,
    "repeated_alloc": 0.15,
    "unused_alloc": 0.02,
    "unused_transfer": 0.05,
}
SHAPES = {
    "alternating": ("imbalance", 240),
    "second_loop": ("imbalance", 200),
    "single": ("imbalance", 200),
    "holder": ("contention", 300),
    "awaited": ("task_chain", 190),
    "recursive": ("task_chain", 200),
    "long_chain": ("task_chain", 285),
}


def advice_on(command, folder, environment=None):
    record(command, folder, environment)
    with dualprof.open(folder / "trace.db") as trace:
        return trace.run().advice()


@pytest.fixture
def any_saving(monkeypatch):
    """An overhead's share of the run depends on the machine's load."""
    for threshold in ("MIN_SHARE", "_MIN_SAVING_NS"):
        monkeypatch.setattr(inspect.getmodule(dualprof.Finding), threshold, 0)


def sleeping(source, compiler):
    return build(source, compiler, "-fopenmp", "-include", PROGRAMS / "sleeping_walk.h")


def places(findings):
    return [(finding.kind, finding.line) for finding in findings]


def device_advice(kind, model, version, folder):
    source = EXAMPLES / kind / f"{model}_{version}.c"
    program = clang_program(source) if model == "openmp" else nvptx_program(source)
    environment = {"DUALPROF_HASH": 1, **(standin_environment() if model == "openacc" else {})}
    findings = advice_on([program, DEVICE_SCALES[kind]], folder, environment).findings
    # At this scale, the host's part of the program is no longer small beside the kernels.
    return source, [finding for finding in findings if finding.bytes is not None]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("kind", SCALES)
def test_the_planted_cause_is_found(kind, compiler, tmp_path):
    source = EXAMPLES / kind / "slow.c"
    findings = advice_on([sleeping(source, compiler), SCALES[kind]], tmp_path).findings
    assert (kind, line_of(source, "cause")) in places(findings)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
# Fewer tasks may all have run before the second thread gets a core, and then cost nothing to hand over.
@pytest.mark.parametrize(("kind", "scale", "count"), [("task_overhead", 0.25, 250_000), ("small_regions", 0.01, 2200)])
def test_overheads_are_counted_at_their_cause(kind, scale, count, compiler, tmp_path, any_saving):
    source = EXAMPLES / kind / "slow.c"
    findings = advice_on([build(source, compiler, "-fopenmp"), scale], tmp_path).findings
    assert (kind, line_of(source, "cause"), count) in [(each.kind, each.line, each.count) for each in findings]


@pytest.mark.parametrize("model", ["openmp", "openacc"])
@pytest.mark.parametrize("kind", DEVICE_SCALES)
def test_needless_data_movement_is_found_and_its_repair_is_clean(kind, model, tmp_path):
    source, findings = device_advice(kind, model, "slow", tmp_path)
    assert places(findings) == [(kind, line_of(source, "cause"))]
    assert findings[0].bytes >= findings[0].count * 8 << 20
    assert f"#pragma {'omp' if model == 'openmp' else 'acc'}" in findings[0].source
    assert device_advice(kind, model, "repaired", tmp_path)[1] == []


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_three_causes_are_told_apart(compiler, tmp_path):
    source = EXAMPLES / "three_causes.c"
    lines = (line_of(source, marker) for marker in ("first", "second", "third"))
    expected = set(zip(("imbalance", "contention", "serial"), lines, strict=True))
    assert expected <= set(places(advice_on([sleeping(source, compiler), 0.03], tmp_path).findings))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("shape", SHAPES)
def test_other_shapes_of_the_same_faults(shape, compiler, tmp_path):
    source, (kind, milliseconds) = PROGRAMS / "shapes.c", SHAPES[shape]
    advice = advice_on([build(source, compiler, "-fopenmp"), shape], tmp_path)
    savings = {(finding.kind, finding.line): finding.saving_ns for finding in advice.findings}
    assert 0.5e6 * milliseconds < savings[kind, line_of(source, shape)] < advice.wall_ns


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_workers_that_sleep_after_a_region_are_not_waiting(ending, compiler, tmp_path):
    record([build(PROGRAMS / "shapes.c", compiler, "-fopenmp"), f"alone_until_{ending}"], tmp_path, status=None)
    with dualprof.open(tmp_path / "trace.db") as trace:
        advice, summary = trace.run().advice(), trace.run().summary()
    assert summary.breakdown.serial_ns >= 399e6
    assert sum(each.saving_ns for each in advice.findings if each.kind == "serial") >= 199e6
    assert sum(each.saving_ns for each in advice.findings if each.kind != "serial") <= advice.wall_ns - 399e6


def test_the_command_gives_one_finding_in_every_form(tmp_path):
    source = EXAMPLES / "task_chain" / "slow.c"
    record([sleeping(source, "gcc"), SCALES["task_chain"]], tmp_path)
    first = cli_json(tmp_path, "advise")["findings"][0]
    assert " ".join(first) == "kind file line function count bytes saving_ns message fix source name also"
    assert (first["file"], first["function"], first["bytes"]) == (str(source), "main", None)
    summary = cli_json(tmp_path, "summarize")
    assert summary["findings"][0] == first
    measured = {name for name, value in summary["efficiency"].items() if value is not None}
    assert measured == {"parallel", "serial", "load_balance", "scheduling"}
    row = next(csv.DictReader(io.StringIO(cli(tmp_path, "advise", "--format", "csv").stdout)))
    assert (row["fix"], int(row["saving_ns"])) == (first["fix"], first["saving_ns"])
    text = cli(tmp_path, "advise").stdout
    assert all(first[part] in text for part in ("kind", "message", "fix", "source"))
    assert len(cli(tmp_path, "summarize").stdout.splitlines()) <= 30


def test_a_cut_timeline_says_what_the_prediction_rests_on(tmp_path, any_saving):
    source = EXAMPLES / "small_regions" / "slow.c"
    program = build(source, "gcc", "-fopenmp")
    for budget in ("0", "128K"):
        advice = advice_on([program, 0.03], tmp_path, {"DUALPROF_MAX_SIZE": budget})
        assert (line_of(source, "cause"), 6600) in [(each.line, each.count) for each in advice.findings]
        assert "extrapolated" in {notice.code for notice in advice.warnings}
