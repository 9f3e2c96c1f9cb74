"""The size of the HTML report at ten million events, and how long a browser takes to show it."""

import shutil
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.analysis import EVENTS_A_CONSTRUCT, MILLION, record, seconds
from benchmarks.support import DUALPROF, Figure, Options, execute, scratch_folder


def _seconds_to_open(page: Path, rounds: int) -> float:
    """From the request, in a new tab, to the first drawing of the timeline."""
    from playwright.sync_api import sync_playwright

    times = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(rounds):
            with browser.new_page() as tab:
                started = time.monotonic()
                tab.goto(page.as_uri())
                tab.wait_for_selector("body[data-ready]")
                times.append(time.monotonic() - started)
    return statistics.median(times)


def page(options: Options) -> Iterator[Figure]:
    for construct in EVENTS_A_CONSTRUCT:
        with scratch_folder() as folder:
            record(folder, construct, 10 * MILLION * options.scale)
            written = execute([DUALPROF, "report"], folder)
            path = folder / "report.html"
            detail = f"written in {seconds(written):.1f} s and {written.peak_bytes / MILLION:.0f} MB"
            yield Figure(f"{construct}: megabytes", path.stat().st_size / MILLION, 10, detail)
            yield Figure(f"{construct}: seconds to open", _seconds_to_open(path, options.rounds), 2)


SECTIONS = {"page": page}
