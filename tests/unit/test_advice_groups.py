"""One cause is one finding, and the manual's pass and finding work as they are printed."""

import re
from collections.abc import Iterator

import pytest
from attrs import frozen

from dualprof.analyses import advice
from dualprof.analyses.advice.cause import Cause, Study
from dualprof.analyses.advice.evidence import amount
from dualprof.analyses.advice.wording import Case
from dualprof.correlate import Window
from dualprof.model import Kind, Process
from dualprof.passes import Pass, walk
from dualprof.reports.advice import print_advice
from dualprof.reports.data import print_objects_as_csv
from dualprof.units import duration
from tests.support.advice import advice_of, savings
from tests.support.toolchains import ROOT
from tests.support.traces import MS, Program


@pytest.fixture
def program(tmp_path):
    return Program(tmp_path)


def region(program, line, *durations, **options):
    with program.region(line, **options) as team:
        for worker, time in zip(team, durations, strict=True):
            worker.work(time)


def test_short_regions_are_one_finding_though_each_is_below_the_threshold(program, capsys):
    for _ in range(50):
        for line, cost in ((10, 0.01), (20, 0.018), (30, 0.012)):
            region(program, line, 0.001, 0.001, cost=cost)
    found = advice.advise(program.recording())
    assert savings(found) == [("small_regions", 20, 2)]
    (finding,) = found.findings
    assert [(place.line, place.count, place.saving_ns) for place in finding.also] == [
        (30, 50, 600_000),
        (10, 50, 500_000),
    ]
    assert finding.count == 150
    print_advice(found)
    assert "Also: program.c:30 main (600 us), program.c:10 main (500 us)" in capsys.readouterr().out
    print_objects_as_csv(advice.Finding, found.findings)
    assert capsys.readouterr().out.endswith(",program.c:30 main; program.c:10 main\n")


@pytest.mark.parametrize(("places", "expected"), [(3, [(30, 30), (20, 20), (10, 10)]), (4, [(40, 100)])])
def test_one_fix_for_region_after_region_is_said_once(program, places, expected):
    for number in range(1, places + 1):
        region(program, 10 * number, 20 * number + 5, 5)
    assert savings(advice_of(program)) == [("imbalance", *each) for each in expected]


def test_a_variables_needless_copies_are_one_finding(program):
    for line, name, address in ((10, "a", 4096), (20, "a", 4096), (30, "b", 8192)):
        program.main.operation(Kind.UPLOAD, line, line, name=name, bytes=1000, device_address=address)
    found = advice_of(program)
    assert savings(found) == [("unused_transfer", 20, 30), ("unused_transfer", 30, 30)]
    assert (found.findings[0].bytes, [place.line for place in found.findings[0].also]) == (2000, [10])


def test_the_text_folds_the_smaller_findings_into_a_line(program, capsys):
    for line in (10, 20, 30):
        region(program, line, 2 * line + 5, 5)
    print_advice(advice_of(program), top=1)
    text = capsys.readouterr().out
    assert text.count("Fix:") == 1
    assert "2 smaller findings (2 imbalance): 30.0 ms in all" in text


def test_the_manuals_pass_and_finding_work(program, monkeypatch):
    program.main.operation(Kind.DEVICE_INIT, 5, 40)
    region(program, 10, 30, 10)
    used = (Pass, Process, Window, walk, Cause, amount, Study, Iterator, Kind, Case, duration)
    names = {each.__name__: each for each in used} | {"recording": program.recording(), "frozen": frozen}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "architecture.md").read_text(), re.DOTALL):
        exec(example, names)
    assert names["by_process"] == [20 * MS]
    monkeypatch.setattr(advice, "CAUSES", (*advice.CAUSES, names["SlowStart"]))
    assert savings(advice.advise(names["recording"])) == [("slow_start", 5, 40), ("imbalance", 10, 10)]
