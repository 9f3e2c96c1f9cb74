"""Splitting a construct must not hide a loss that is spread thinly over its callers."""

from attrs import evolve

from dualprof.model import Caller, Location
from tests.support.advice import advice_of, savings
from tests.support.traces import Program


def through_one_directive(program):
    """The line of each region becomes that of its caller."""
    recording = program.recording()
    [process] = recording.processes
    directive = Location("forall", "loops.hpp", 3)
    sites = {
        number: evolve(site, location=directive, caller=Caller(site.location), is_generic=True)
        for number, site in process.sites.items()
    }
    return evolve(recording, processes=(evolve(process, sites=sites),))


def regions(folder, lines, durations, cost=0):
    program = Program(folder)
    for line in lines:
        with program.region(line, cost=cost) as team:
            for worker, time in zip(team, durations, strict=True):
                worker.work(time)
    return advice_of(through_one_directive(program))


def test_short_regions_count_over_all_callers(tmp_path):
    found = regions(tmp_path, [*range(1, 21)] * 10, (0.001, 0.001), cost=0.01)
    assert [(kind, saving) for kind, _, saving in savings(found)] == [("small_regions", 2)]


def test_callers_below_the_threshold_are_one_finding(tmp_path):
    [finding] = regions(tmp_path, range(1, 41), (3, 1)).findings
    assert (finding.kind, finding.file, finding.saving_ns, len(finding.also)) == ("imbalance", "program.c", 40e6, 39)
