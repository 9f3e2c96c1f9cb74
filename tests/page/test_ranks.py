"""Ranks, their messages and their efficiencies."""

import re

import pytest
from playwright.sync_api import expect

from dualprof.analyses.picture import messages
from dualprof.reports.page import ranks, write_page
from dualprof.units import duration, percent, size
from tests.support import mpi as jobs
from tests.support.page import AXIS, BAND, cells, latest, point, press
from tests.support.profiling import cli, record
from tests.support.simulated_mpi import simulate
from tests.support.toolchains import ROOT, build, line_of

STEPS = 6


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    """The last of four ranks has three times the work in one region. Then each sends a double to the next."""
    folder = tmp_path_factory.mktemp("ring")
    command = [jobs.program("planted.c", "openmpi", "-fopenmp"), "region", "slow", 60]
    jobs.run("openmpi", 4, command, folder, {"OMP_WAIT_POLICY": "passive"})
    latest(folder).report(folder / "report.html")
    return folder


def test_the_slow_rank_is_marked_and_is_the_first_finding(visit, ring):
    page, summary = visit(ring), latest(ring).summary()
    expect(page.locator("#rank-times tr:has(.slowest) td").first).to_have_text("slowest 3")
    expect(page.locator(".finding summary").first).to_contain_text("rank imbalance")
    page.locator(".finding .place").first.click()
    expect(page.locator("#code .row[aria-current]")).to_contain_text("@region")
    assert [row[2:] for row in cells(page, "#rank-times tbody tr")] == [
        list(map(duration, (own.wall_ns, own.breakdown.work_ns, time.outside_ns, time.calls_ns, time.wait_ns)))
        for own, time in zip(summary.processes, summary.mpi.ranks, strict=True)
    ]
    shown, efficiency = {row[0]: row[2] for row in cells(page, "#efficiency tr")}, summary.efficiency
    factors = efficiency.mpi, efficiency.mpi_load_balance, efficiency.mpi_communication
    assert [shown[name] for name in ("MPI efficiency", "rank balance", "communication")] == list(map(percent, factors))
    *_, in_mpi, _, whole = times = page.eval_on_selector_all(
        ".heat th[data-value]", "all => all.map(th => +th.dataset.value)"
    )
    assert sum(times[:-1]) == pytest.approx(whole, abs=5)
    assert in_mpi > summary.mpi.calls_ns


def test_the_matrix_says_who_sends_to_whom(visit, ring):
    page = visit(ring)
    assert [row[1:] for row in cells(page, ".matrix tbody tr")] == [
        [size(8 * STEPS) * (to == (rank + 1) % 4) for to in range(4)] for rank in range(4)
    ]
    page.locator(".matrix td[data-bytes]").last.scroll_into_view_if_needed()
    press(page)
    page.locator(".matrix td[data-bytes]").last.hover()
    expect(page.locator("#tip")).to_contain_text(f"rank 3 to rank 0{size(8 * STEPS)}messages: {STEPS}")


def test_one_rank_says_so(visit, ring, tmp_path):
    cli(tmp_path, "report", ring / "trace.db", "--rank", 2)
    expect(visit(tmp_path).locator("h1")).to_contain_text("rank 2 only")


def test_ranks_without_mpi_calls_have_the_finding_too(visit, tmp_path):
    source = ROOT / "tests" / "programs" / "jobs" / "rank.c"
    job = {"SLURM_JOB_ID": 1, "SLURM_STEP_ID": 0, "SLURM_NTASKS": 4, "OMP_WAIT_POLICY": "passive"}
    for rank in range(4):
        command = [build(source, "gcc", "-fopenmp", "-Idualprof/include"), 1, 1000 * (rank == 2)]
        record(command, tmp_path, {**job, "SLURM_PROCID": rank})
    latest(tmp_path).report(tmp_path / "report.html")
    page = visit(tmp_path)
    first = f"rank imbalance rank.c:{line_of(source, 'sleep')} "
    expect(page.locator(".finding summary").first).to_contain_text(first)
    expect(page.locator("#slowest")).to_contain_text("rank 2")


def exchange(rank, steps=150):
    for _ in range(steps):
        request = rank.post(10, rank.left)
        rank.work(1 + rank.number % 2)
        rank.send(11, rank.right)
        rank.wait(12, request)


def test_messages_are_arrows_when_zoomed_in_on_one_clock(visit, tmp_path):
    recording = simulate(tmp_path, exchange, 2, clocks=((0, 0), (40, 0)))
    write_page(recording, str(tmp_path / "report.html"), None, None)
    page = visit(tmp_path)
    expect(page.locator("#arrows")).to_contain_text("300 messages; zoom in")
    expect(page.locator("#slowest")).to_contain_text("rank 1, by time outside MPI")
    sent, flight, on_calls = page.evaluate("""async () => {
        const { readTimeline, barAt } = await import("timeline/data.js");
        const { arrows, bars, lanes } = await readTimeline();
        const isInCall = (process, time) => barAt(bars, lanes[process].rows[0], time, 5) >= 0;
        const ends = [...arrows.sent].map((time, i) =>
            isInCall(arrows.sender[i], time) && isInCall(arrows.receiver[i], time + arrows.flight[i]));
        const i = arrows.sender.indexOf(0, 100);
        return [arrows.sent[i], arrows.flight[i], ends.every(Boolean) && arrows.flight.every((time) => time >= 0)];
    }""")
    assert on_calls
    page = visit(tmp_path, f"#from={sent}&to={sent + flight}")
    expect(page.locator("#arrows")).not_to_contain_text("zoom in")
    page.click("#expand")
    point(page, 0.9, AXIS + BAND + BAND / 2 - 1)
    expect(page.locator("#tip")).to_contain_text(re.compile(f"from rank 0 to rank 1.*received {duration(flight)}"))


def test_a_large_job_keeps_to_its_room(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(messages, "MAX_ARROWS", 5)
    monkeypatch.setattr(ranks, "MOST_ROWS", 4)
    monkeypatch.setattr(ranks, "_MOST_GROUPS", 3)
    write_page(simulate(tmp_path, lambda rank: exchange(rank, 2), 7), str(tmp_path / "report.html"), None, None)
    page = visit(tmp_path)
    expect(page.locator("#timeline")).to_contain_text("Of 14 messages, only the 5")
    expect(page.locator("#rank-times tbody tr")).to_have_count(4)
    expect(page.locator("#rank-times .slowest")).to_have_count(1)
    assert (
        sum(map(int, page.eval_on_selector_all("[data-messages]", "all => all.map(td => td.dataset.messages)"))) == 14
    )
