"""The real command and the report, in headless Chromium."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from ray_ser.reporting.report import write_report

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"),
    *("--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
]


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("no chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def page(browser):
    faults = []
    with browser.new_context(viewport={"width": 390, "height": 800}) as context:
        context.on("weberror", lambda fault: faults.append(fault.error))
        context.on(
            "console", lambda message: "Content Security" in message.text and faults.append(message.text)
        )
        yield context.new_page()
    assert not faults


@contextmanager
def serving(site):
    command = [sys.executable, "-m", "ray_ser", "review", site.tables.location, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.stderr.read()


def assert_fits_and_shows_text_as_text(page, site):
    assert site.markup in page.inner_text("body") and not page.locator("#injected, img").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def time_s(page):
    return page.locator("audio").evaluate("audio => audio.currentTime")


def test_an_analyst_finds_hears_and_labels_a_call_by_keyboard(page, site):
    keys = page.keyboard
    with serving(site) as link:
        page.goto(link)
        home = page.url
        assert "token" not in home
        expect(page.locator(".listed").first).to_contain_text("cancellation I am closing my account!")
        for path in ("", "trends", "failed", f"calls/{site.odd}"):
            page.goto(home + path)
            assert_fits_and_shows_text_as_text(page, site)
        page.goto(f"{home}calls/{site.gone}")
        expect(page.get_by_role("alert")).to_contain_text("the file does not exist")

        page.goto(home)
        keys.press("/")
        keys.type("bill\n")
        page.wait_for_url(f"{home}?q=bill")
        keys.press("j")
        keys.press("Enter")
        expect(page.locator(".chosen")).to_contain_text("About my bill.")

        keys.press("w")
        while time_s(page) < 40.1:
            assert time_s(page) > 39.5 and not page.locator("audio").evaluate("a => a.paused || a.error")
            page.wait_for_timeout(50)
        page.locator(".lane").first.click(position={"x": 8, "y": 5})
        expect(page.locator(".playing")).to_contain_text("How can I help?")
        keys.press(" ")
        keys.press("j")
        for key, label in (("1", "angry"), ("2", "happy"), ("u", "angry")):
            keys.press(key)
            expect(page.locator("#turn-0-5000 .given")).to_have_text(label)

    with serving(site) as link:
        page.goto(link.replace("/?", "/label?"))
        expect(page.locator("#agreement")).to_contain_text("0 of 1 label")
        first = page.locator("article:visible").inner_text()
        keys.press("3")
        expect(page.locator("#agreement")).to_contain_text("of 2 labels")
        assert page.locator("article:visible").inner_text() != first
        keys.press("u")
        expect(page.locator("#agreement")).to_contain_text("0 of 1 label")
        assert page.locator("article:visible").inner_text() == first
    keys.press("3")
    expect(page.get_by_role("status")).to_contain_text("Not saved. The app does not answer")
    assert page.locator("article:visible").inner_text() == first


def test_the_report_on_a_phone_and_by_keyboard(page, site):
    write_report(site.tables.location, str(site.folder / "report.html"))
    page.goto((site.folder / "report.html").as_uri())
    page.locator("summary").first.focus()
    page.keyboard.press("Enter")
    said = page.locator(".turn .text", has_text="I am closing my account!")
    expect(said).to_be_visible()
    assert said.bounding_box()["width"] > 280
    assert_fits_and_shows_text_as_text(page, site)
