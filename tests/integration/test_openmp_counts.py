"""Exact counts, lines and names on real compilers and runtimes, and a timeline that agrees with them."""

from collections import Counter, defaultdict

import pytest

from dualprof.model import NONE, Ending, Field, Kind
from tests.support.openmp import ENVIRONMENT, PROGRAMS, Setup, cases, differences, setup_named
from tests.support.oracle import rows_of, totals_of
from tests.support.profiling import LIBRARY, WholeTimeline, counts, record, summary, warning_codes
from tests.support.toolchains import build

SETUPS = ("gcc", "clang", "gcc-on-libomp")


@pytest.fixture(scope="module", params=cases(*SETUPS), ids="-".join)
def run(request, tmp_path_factory):
    name, setup = request.param[0], setup_named(request.param[1])
    folder = tmp_path_factory.mktemp("run")
    return name, setup, folder, setup.profile([setup.build(name)], folder)


def test_counts_lines_and_functions(run):
    name, setup, _, found = run
    assert differences(found, name, setup) == []
    assert found.complete
    assert found.dropped_events == 0
    assert warning_codes(found) <= {"not_observable", "shared_core", "on_host", "hold_times"}


def test_totals_equal_the_timelines(run):
    timeline = WholeTimeline(run[2])
    rounding_ns = 2 * len(timeline.spans) + 10
    for what, expected in totals_of(timeline).items():
        recorded = {site: getattr(totals, what) for site, totals in timeline.process.totals.items()}
        for site in {*recorded, *expected}:
            wanted = pytest.approx(expected[site], abs=0 if what == "count" else rounding_ns)
            assert recorded.get(site, 0) == wanted, (what, timeline.process.site(site))


def test_members_lie_within_their_regions(run):
    timeline = WholeTimeline(run[2])
    spans = rows_of(timeline.spans)
    regions = {span.link: span for span in spans if span.kind in (Kind.PARALLEL, Kind.TEAMS)}
    members = defaultdict(list)
    for span in spans:
        if span.kind == Kind.IMPLICIT_TASK:
            members[span.link].append(span)
    assert members.keys() == regions.keys()
    for link, team in members.items():
        region = regions[link]
        assert len({member.thread for member in team}) == len(team) == team[0].team_size
        assert all(region.start <= member.start <= min(member.end, region.end) for member in team)
        # A nested team's worker may exit just before its region's end is published, and then reads its own clock.
        assert all(member.end <= region.end for member in team if region.region == NONE)


def test_spans_reach_their_own_ends(run):
    name, setup, folder, _ = run
    timeline = WholeTimeline(folder)
    spans = rows_of(timeline.spans)
    assert all(span.ending != Ending.UNFINISHED for span in spans)
    cut = [span for span in spans if span.ending == Ending.CUT]
    # By program, and for some by function.
    on_libomp = {
        "cancellation.c": {Kind.LOOP},
        ("untied.c", "spread"): {Kind.TASKGROUP, Kind.TASK},
        ("tasks.c", "untied"): {Kind.TASK},
    }
    for span in cut:
        function = timeline.process.site(span.site).location.function
        endless = {Kind.SINGLE} if setup.compiler == "gcc" else on_libomp.get((name, function), on_libomp.get(name, ()))
        assert span.kind in endless, function


def test_tasks_run_after_their_creation(run):
    timeline = WholeTimeline(run[2])
    created = {row.link: row for row in rows_of(timeline.instants) if row.kind == Kind.TASK_CREATE}
    tasks = [span for span in rows_of(timeline.spans) if span.kind == Kind.TASK]
    for task in tasks:
        assert created[task.link].site == task.site
        assert created[task.link].start <= task.start
    if run[0] != "cancellation.c":
        assert {task.link for task in tasks} == created.keys()


@pytest.mark.parametrize("setup", [Setup("gcc"), Setup("clang")], ids=lambda setup: setup.name)
class TestOnEachRuntime:
    def test_dependences_link_tasks_in_the_order_they_ran(self, setup, tmp_path):
        setup.profile([setup.build("tasks.c")], tmp_path)
        timeline = WholeTimeline(tmp_path)
        in_chain = {n for n, site in timeline.process.sites.items() if site.location.function == "chain"}
        tasks = {row.link: row for row in rows_of(timeline.spans) if row.kind == Kind.TASK and row.site in in_chain}
        lists = timeline.instants[timeline.instants.kind == Kind.DEPENDENCES]
        written = timeline.fields.of(lists.id, Field.DEPEND_OUT).tolist()
        read = timeline.fields.of(lists.id, Field.DEPEND_IN).tolist()
        chain = sorted(row for row in zip(lists.link.tolist(), written, read, strict=True) if row[0] in tasks)
        address = chain[0][1]
        assert [row[1:] for row in chain] == [(address, NONE), (NONE, address)] * 10
        times = [time for link, _, _ in chain for time in (tasks[link].start, tasks[link].end)]
        assert times == sorted(times)

    def test_windows_change_nothing(self, setup, tmp_path):
        setup.profile([setup.build("taskloops.c")], tmp_path)
        whole, split = WholeTimeline(tmp_path), WholeTimeline(tmp_path, window_events=1)
        assert len(whole.windows) == 1 < len(split.windows)
        for table in ("spans", "instants", "fields"):
            rows = [Counter(str(row) for row in rows_of(getattr(each, table))) for each in (whole, split)]
            assert rows[0] == rows[1]

    @pytest.mark.parametrize("flags", ["-no-pie -fno-pie", "-fno-plt -Wl,-z,now,-z,relro", "-O0"])
    @pytest.mark.parametrize("name", ["regions.c", "tail_calls.c"])
    def test_other_ways_to_build(self, setup, name, flags, tmp_path):
        found = setup.profile([setup.build(name, *flags.split())], tmp_path)
        assert differences(found, name, setup) == []

    def test_libraries_that_were_unloaded(self, setup, tmp_path):
        names = ("mutexes.c", "tail_calls.c")
        libraries = [setup.build(name, shared=True) for name in names]
        # The runtime is linked in, because neither survives being unloaded.
        loader = setup.build("loader.c", "-Wl,--no-as-needed")
        found = setup.profile([loader, *libraries], tmp_path)
        assert {row.file for row in found.constructs} == {str(PROGRAMS / name) for name in names}
        for name in names:
            assert differences(found, name, setup, only_its_file=True) == []


def test_the_old_start_and_end_forms(tmp_path):
    setup = Setup("gcc")
    found = setup.profile([setup.build("old_forms.c")], tmp_path)
    assert {(row.kind, row.function): row.count for row in found.constructs} == {
        ("parallel", "outer"): 3,
        ("parallel", "inner"): 6,
        ("parallel", "loop"): 3,
        ("loop", "loop"): 3,
        ("parallel", "sections"): 3,
        ("sections", "sections"): 3,
    }
    assert found.complete


@pytest.mark.parametrize(("name", "count"), [("threads.c", 1800), ("main_leaves.c", 2)])
def test_libomp_outlives_the_thread_that_started_it(name, count, tmp_path):
    setup = Setup("clang")
    found = setup.profile([setup.build(name)], tmp_path)
    assert list(counts(found, "critical").values()) == [count]
    assert "hold_times" in warning_codes(found)


@pytest.mark.parametrize("left", ["NONE", "RUNTIMES_OWN"])
@pytest.mark.parametrize(("name", "code"), cases("clang", "gcc-on-libomp"))
def test_events_keep_their_places_when_libomp_loses_their_addresses(name, code, left, tmp_path):
    setup = setup_named(code)
    thief = build(PROGRAMS / "address_thief.c", "gcc", "-Icsrc", "-D_GNU_SOURCE", f"-DLEAVES_{left}", shared=True)
    done = record([setup.build(name)], tmp_path, {**setup.environment(tmp_path), "LD_PRELOAD": f"{thief}:{LIBRARY}"})
    assert "addresses are taken" in done.stderr
    assert differences(summary(tmp_path), name, setup) == []


def test_gccs_code_counts_once_with_both_runtimes_loaded(tmp_path):
    setup = setup_named("gcc-on-libomp")
    record([setup.build("regions.c")], tmp_path, {**ENVIRONMENT, "LD_PRELOAD": f"{LIBRARY}:{setup.runtime}"})
    assert differences(summary(tmp_path), "regions.c", setup) == []
    assert "runtime.ompt" in WholeTimeline(tmp_path).process.facts


def test_lines_in_a_body_that_gcc_folded_are_approximate(tmp_path):
    setup = Setup("gcc")
    found = setup.profile([setup.build("twins.c")], tmp_path)
    rows = sorted((row.kind, row.count, row.approximate) for row in found.constructs)
    assert rows == [("critical", 4, True), ("parallel", 1, False), ("parallel", 1, False)]
