"""The size of the HTML report at ten million events, and how long a browser takes to show it."""

import shutil
import sqlite3
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import cycle
from pathlib import Path

import numpy as np

import dualprof
from benchmarks import tools
from benchmarks.analysis import EVENTS_A_CONSTRUCT, MILLION, record, seconds
from benchmarks.support import DUALPROF, PROGRAMS, Figure, Options, execute, scratch_folder
from dualprof.store.samples import records_in
from tests.support.page import settle
from tests.support.toolchains import build

_EVENTS_A_REGION = 10  # on two threads under GCC


def _seconds_to_open(page: Path, rounds: int) -> float:
    """From the request, in a new tab, until the timeline, the flame graph and the tables are drawn."""
    from playwright.sync_api import sync_playwright

    times = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(rounds):
            with browser.new_page() as tab:
                started = time.monotonic()
                tab.goto(page.as_uri())
                tab.wait_for_selector("body[data-ready]")
                settle(tab)
                times.append(time.monotonic() - started)
    return statistics.median(times)


def _multiply_samples(trace: Path, wanted: float) -> int:
    """A million take minutes to record, so the run's own are copied to random moments. Gives their number."""
    random = np.random.default_rng(1)
    with closing(sqlite3.connect(trace)) as connection, connection:
        rows = connection.execute("SELECT process, count, records FROM samples").fetchall()
        last_tick = max(records_in(records, count)["tick"].max() for _, count, records in rows)
        total = sum(count for _, count, _ in rows)
        for process, count, records in cycle(rows):
            if total >= wanted:
                break
            copy = records_in(records, count).copy()
            copy["tick"], total = random.integers(0, last_tick, count), total + count
            row = process, count, copy.tobytes()
            connection.execute("INSERT INTO samples (process, count, records) VALUES (?, ?, ?)", row)
    return int(total)


def _figures(name: str, folder: Path, options: Options, held: str = "") -> Iterator[Figure]:
    written, path = execute([DUALPROF, "report"], folder), folder / "report.html"
    detail = f"{held}written in {seconds(written):.1f} s and {written.peak_bytes / MILLION:.0f} MB"
    yield Figure(f"{name}: megabytes", path.stat().st_size / MILLION, 10, detail)
    yield Figure(f"{name}: seconds to open", _seconds_to_open(path, options.rounds), 2)


def page(options: Options) -> Iterator[Figure]:
    for construct in EVENTS_A_CONSTRUCT:
        with scratch_folder() as folder:
            record(folder, construct, 10 * MILLION * options.scale)
            yield from _figures(construct, folder, options)


def sampled_page(options: Options) -> Iterator[Figure]:
    """With more call paths than a page has room for."""
    program = build(PROGRAMS / "call_paths.c", "gcc", "-fopenmp")
    regions = round(10 * MILLION * options.scale / _EVENTS_A_REGION)
    with scratch_folder() as folder:
        environment = {"OMP_NUM_THREADS": "2", "DUALPROF_SAMPLE": "10kHz", **tools.dualprof().environment}
        execute([program, str(regions)], folder, environment)
        samples = _multiply_samples(folder / "trace.db", MILLION * options.scale)
        with dualprof.open(folder / "trace.db") as trace:
            held = f"{trace.run().info().events:,} events and {samples:,} samples; "
        yield from _figures("call paths", folder, options, held)


SECTIONS = {"page": page, "sampled_page": sampled_page}
