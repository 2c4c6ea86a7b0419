"""Chromium as a small phone, which can reach nothing but loopback."""

import shutil
import time
from contextlib import contextmanager

import pytest

WIDTH = 320


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=40_000)
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[only_loopback, "--no-proxy-server"])


@contextmanager
def phone(browser, **options):
    """A tab that fails the test on a script's error, or on anything that its security policy had to stop."""
    troubles = []
    with browser.new_context(
        viewport={"width": WIDTH, "height": 568}, is_mobile=True, has_touch=True, **options
    ) as context:
        context.set_default_timeout(60_000)
        context.on("weberror", lambda error: troubles.append(error.error))
        context.on("console", lambda line: "Content Security" in line.text and troubles.append(line.text))
        yield context.new_page()
    assert not troubles, troubles


def press(page, name):
    page.get_by_role("button", name=name, exact=True).tap()


def double_tap(page, target, gap):
    """Twice on one spot, `gap` milliseconds apart by the events' own clock, however busy the machine is."""
    target.tap(trial=True)
    box, touch, start = target.bounding_box(), page.context.new_cdp_session(page), time.time()
    spot = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    for moment in (start, start + gap / 1000):
        time.sleep(max(0, moment - time.time()))
        for kind, points in (("touchStart", [spot]), ("touchEnd", [])):
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points, "timestamp": moment})
    page.wait_for_function("() => !document.body.classList.contains('settling')")


def shows(page, heading):
    from playwright.sync_api import expect

    expect(page.get_by_role("heading", name=heading)).to_be_visible()


def check_accessible(page):
    """By axe-core, with findings of any weight, and by fitting the screen."""
    from axe_playwright_python.sync_playwright import Axe

    # With its own look at style sheets, axe would itself break the page's security policy.
    found = Axe().run(page, options={"preload": False}).response
    assert found["passes"]
    assert not found["violations"], [(each["id"], each["nodes"][0]["html"]) for each in found["violations"]]
    assert page.evaluate("document.documentElement.scrollWidth") <= WIDTH
