"""The browser, and the runs that several modules look at."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.page import program, reported
from tests.support.toolchains import require

PATIENCE_MS = 60_000


@pytest.fixture(scope="package", params=["chromium", pytest.param("firefox", marks=pytest.mark.optin)])
def browser(request):
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        if request.param == "chromium":
            require("chromium")
            yield playwright.chromium.launch(executable_path=shutil.which("chromium"))
        elif firefox := shutil.which("firefox") or shutil.which("firefox-esr"):
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=firefox)
        else:
            pytest.skip("needs firefox")


@pytest.fixture(scope="package")
def tab(browser):
    """Starting a tab takes longer than most tests."""
    tab = browser.new_page()
    tab.set_default_timeout(PATIENCE_MS)
    return tab


@pytest.fixture
def visit(tab):
    """Opens a page, or a folder's report. No page may log an error or ask for anything."""
    faults, opened = [], set()
    listeners = {
        "console": lambda message: message.type == "error" and faults.append(message.text),
        "pageerror": lambda error: faults.append(error),
        "request": lambda request: request.url.startswith(("data:", *opened)) or faults.append(request.url),
    }

    def open_page(path, selection="", width=1280, height=1000, ready="body[data-ready]"):
        address = (path / "report.html" if path.is_dir() else path).as_uri()
        opened.add(address)
        tab.goto("about:blank")
        tab.mouse.move(0, 0)
        if tab.viewport_size != {"width": width, "height": height}:
            tab.set_viewport_size({"width": width, "height": height})
        tab.goto(address + selection)
        tab.wait_for_selector(ready)
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []


@pytest.fixture(scope="package")
def uneven(tmp_path_factory):
    return reported(tmp_path_factory.mktemp("uneven"), [program("uneven.c"), 5, 1000])


@pytest.fixture(scope="package")
def deep(tmp_path_factory):
    """On one thread, so that all the tasks nest in one lane."""
    return reported(tmp_path_factory.mktemp("deep"), [program("deep.c")], {"OMP_NUM_THREADS": 1})
