"""The source view."""

import base64
import os
import re
import shutil
import time
import zlib

import pytest
from playwright.sync_api import expect

from dualprof.model import Location
from dualprof.reports.page import sources
from dualprof.units import duration
from tests.support.page import PROGRAMS, latest, place, press, reported
from tests.support.profiling import cli, execute

CHOSEN = "#code .row[aria-current]"


def test_every_location_opens_its_line(visit, uneven):
    page, lines = visit(uneven), (PROGRAMS / "uneven.c").read_text().split("\n")
    expect(page.locator("#holds")).to_have_text("holds source code")
    for link in page.locator("main .place:visible").all():
        link.click()
        expect(page.locator(f"{CHOSEN} .text")).to_have_text(
            lines[int(re.search(r":~?(\d+)", link.inner_text())[1]) - 1]
        )
        expect(page.locator(CHOSEN)).to_be_in_viewport()
    press(page, "Escape")
    expect(page.locator("#source")).to_be_hidden()


def test_figures_and_findings_stand_beside_coloured_lines(visit, uneven):
    page, run = visit(uneven, f"#line={place('uneven.c', 'lopsided')}"), latest(uneven)
    region = next(row for row in run.summary().constructs if row.function == "lopsided")
    saving = next(each.saving_ns for each in run.advice().findings if each.kind == "imbalance")
    expect(page.locator(f"{CHOSEN} .wait")).to_have_text(duration(region.wait_ns))
    expect(page.locator(f"{CHOSEN} + .marks")).to_contain_text(f"imbalance: saves {duration(saving)}")
    expect(page.locator("#code .hljs-keyword", has_text="while")).to_have_count(1)
    expect(page.locator("#code .directive")).to_have_count(3)
    assert page.locator("#code .text").all_text_contents() == (PROGRAMS / "uneven.c").read_text().splitlines()


def test_a_changed_or_missing_file_says_so(visit, tmp_path):
    source = tmp_path / "a b&c.c"
    shutil.copy(PROGRAMS / "deep.c", source)
    execute(["gcc", "-g", "-fopenmp", "-foffload=disable", source, "-o", "app"], tmp_path)
    reported(tmp_path, ["./app"])

    def remarks():
        page = visit(tmp_path)
        page.locator("#constructs tr", has_text="taskwait").locator(".place").click()
        expect(page.locator(f"{CHOSEN} + .marks")).to_contain_text("taskwait · 51")
        return page.inner_text("#remarks")

    assert remarks() == ""
    source.write_text("int main;\n")
    os.utime(source, (time.time() + 5,) * 2)
    latest(tmp_path).report(tmp_path / "report.html")
    assert re.search("has changed.*ends before line", remarks(), re.DOTALL)
    source.unlink()
    latest(tmp_path).report(tmp_path / "report.html")
    assert "missing" in remarks()


def unpacked(text):
    return zlib.decompress(base64.b64decode(text)).decode(errors="replace")


def test_no_source_leaves_all_source_out(visit, uneven, tmp_path):
    cli(tmp_path, "report", uneven / "trace.db", "--no-source")
    html = (tmp_path / "report.html").read_text()
    blobs = "".join(map(unpacked, re.findall(r'-data" type="text/plain">([^<]*)', html)))
    assert "uneven.c" in blobs
    assert "@lopsided" not in html + blobs
    page = visit(tmp_path, f"#line={place('uneven.c', 'lopsided')}")
    expect(page.locator("#holds")).to_have_text("holds no source code")
    expect(page.locator("#remarks")).to_contain_text("left out")
    expect(page.locator(f"{CHOSEN} .wait")).not_to_be_empty()


def test_files_of_one_name_are_told_apart():
    known = sources.Sources(0, True)
    places = [known.place(Location(file=path, line=3)) for path in ("/a/x/f.c", "/b/x/f.c", "/c/x/f.c", "/a/x/f.c")]
    assert places == ["f.c:3", "x/f.c:3", "c/x/f.c:3", "f.c:3"]


@pytest.mark.timeout(60)
def test_much_source_keeps_to_its_room(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_ROOM_FOR_WHOLE_FILES", 1)
    monkeypatch.setattr(sources, "_ROOM", 2500)
    known = sources.Sources(time.time_ns() * 2, True)
    os.mkfifo(tmp_path / "pipe.c")
    known.place(Location(file=str(tmp_path / "pipe.c"), line=1))
    for number in range(20):
        (tmp_path / f"{number}.c").write_text("".join(f"file {number} line {line};\n" for line in range(1, 501)))
        known.place(Location(file=str(tmp_path / f"{number}.c"), line=300))
    held = unpacked(known.packed())
    assert [text in held for text in ("file 0 line 1;", "file 1 line 1;", "file 1 line 300;")] == [True, False, True]
    assert "file 19" not in held
    assert "no room left" in held


def test_a_place_in_a_message_is_a_link_if_it_can_mean_only_one_file():
    known = sources.Sources(0, True)
    for path in ("/a/f.c", "/a/g.c", "/b/g.c"):
        known.place(Location(file=path, line=1))
    text = "at f.c:~7, not g.c:2 (h.c:3) or 12:30 (f.c:9)."
    parts = list(known.links_in(text))
    assert "".join(part for part, _ in parts) == text
    assert [link.split("&")[0] for _, link in parts if link] == ["#line=f.c:7", "#line=f.c:9"]
