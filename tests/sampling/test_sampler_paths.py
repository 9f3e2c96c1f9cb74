"""The unwinder, and the paths that it gives to samples and to constructs."""

from collections import Counter

import pytest

from dualprof.model import Kind
from tests.support.profiling import record
from tests.support.sampler import MISSING, PLANTED_PATHS, Sampled, program

BUILDS = {"gcc": ("gcc",), "clang": ("clang",), "gcc-O0-no-pie": ("gcc", "-O0", "-no-pie")}


@pytest.fixture(scope="module", params=BUILDS)
def stacks(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stacks")
    record([program("stacks.c", *BUILDS[request.param])], folder, {"DUALPROF_SAMPLE": "1kHz"})
    return Sampled(folder)


def test_every_path_begins_at_main(stacks):
    assert {name: stacks.paths_to(name) for name in PLANTED_PATHS} == PLANTED_PATHS
    assert len(set(stacks.under("in_region")["tid"])) == 2


def test_a_stack_that_cannot_be_followed_is_marked(stacks):
    assert stacks.paths_to("under_bare") == {(MISSING, "call_bare")}
    assert stacks.paths_to("under_liar") == {(MISSING, "call_lying")}
    assert {(path[0], *set(path[1:])) for path in stacks.paths_to("in_depth")} == {(MISSING, "descend")}


def test_a_workers_scope_has_what_is_open_around_its_region(stacks):
    (link,) = set(stacks.under("in_nested")["scope"].tolist())
    kinds = []
    while link:
        link, _, _, site = stacks.frames[link]
        kinds.append(stacks.kinds[site])
    assert kinds == [Kind.PARALLEL, Kind.PARALLEL]


def counts_by_path(sampled, kind):
    counts = Counter()
    for site, _, frame in sampled.callers:
        if sampled.kinds[site] == kind:
            counts[sampled.path(frame)] += sampled.counts.get(site, 0)
    return counts


@pytest.mark.parametrize("build", BUILDS)
def test_each_caller_has_its_exact_count(build, tmp_path):
    record([program("shared_constructs.c", *BUILDS[build])], tmp_path)
    sampled = Sampled(tmp_path)
    runs = {"from_left": 30, "from_right": 10, "from_varying": 5}
    assert counts_by_path(sampled, Kind.PARALLEL) == {("main", name, "region"): n for name, n in runs.items()}
    assert counts_by_path(sampled, Kind.CRITICAL) == {
        ("main", name, "region", "guarded"): 2 * count for name, count in runs.items()
    }


def test_paths_without_end_are_shortened_and_all_counted(tmp_path):
    record([program("shared_constructs.c"), 11], tmp_path)
    sampled = Sampled(tmp_path)
    counts = counts_by_path(sampled, Kind.PARALLEL)
    assert sum(count for path, count in counts.items() if path[-2:] == ("branch", "region")) == 2**11
    assert len(sampled.kinds) < 1000
