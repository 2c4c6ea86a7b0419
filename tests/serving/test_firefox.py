"""The main jobs in Firefox, by touch at phone size. Playwright cannot drive a stock build."""

import shutil
import socket
from contextlib import suppress

import pytest

from tests.campaign.helpers import answers, films
from tests.serving.browsing import WIDTH
from tests.serving.helpers import eventually, running, settle

PROGRAM = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not PROGRAM, reason="Firefox is not on PATH")]
# Marionette's own settings turn updates and telemetry off. With no names, only an address can be reached.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
    "dom.w3c_touch_events.enabled": 1,
    "gfx.webrender.all": False,
}


class Phone:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads

    def look(self, expression):
        """None between two pages, where Marionette either raises or gives no value."""
        from marionette_driver.errors import MarionetteException

        with suppress(MarionetteException):
            return self.driver.execute_script(
                f"return document.readyState == 'complete' ? {expression} : null"
            )
        return None

    def shows(self, text):
        def is_shown():
            # One look gives both, since the page may change between two.
            seen, width = self.look("[document.body.innerText, document.documentElement.scrollWidth]") or (
                "",
                0,
            )
            if text not in " ".join(seen.split()):
                return False
            assert width <= WIDTH
            return True

        eventually(is_shown)

    def tap(self, name, again_after=None):
        self.shows(name)
        eventually(lambda: self.look("document.body.matches('.settling')"), False)
        found = self.driver.find_elements("xpath", f'(//button|//summary)[normalize-space()="{name}"]')
        (target,) = (element for element in found if element.is_displayed())
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", [target])
        finger = self.driver.actions.sequence("pointer", "finger", {"pointerType": "touch"})
        finger.pointer_move(0, 0, origin=target).pointer_down().pointer_up()
        (finger.pause(again_after).pointer_down().pointer_up() if again_after else finger).perform()

    def press(self, key):
        self.driver.actions.sequence("key", "keyboard").send_keys(key).perform()


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    from marionette_driver.marionette import Marionette

    folder = tmp_path_factory.mktemp("firefox")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    preferences = PREFERENCES | {"browser.download.dir": str(folder)}
    driver = Marionette(
        "127.0.0.1", port, bin=PROGRAM, headless=True, prefs=preferences, gecko_log=str(folder / "log")
    )
    try:
        driver.start_session()
        with driver.using_context("chrome"):  # A window cannot be as narrow as a phone, but its tab can.
            driver.execute_script(f"gBrowser.selectedBrowser.parentNode.style.maxWidth = '{WIDTH}px'")
        assert driver.execute_script("return innerWidth") == WIDTH
        yield Phone(driver, folder)
    finally:
        profile = driver.instance.profile
        driver.cleanup()
        profile.cleanup()


def test_a_volunteer_consents_answers_goes_back_and_withdraws(firefox, project):
    settle(project, 'consent = "We keep your ratings."')
    with running(project) as server:
        firefox.driver.navigate(server.urls["bob"])
        firefox.tap("I agree")
        firefox.tap("4 stars", again_after=250)
        firefox.shows("Question 2 of 2")
        firefox.press("2")
        firefox.shows("That was the last question")
        eventually(lambda: answers(project), {("bob", "0042"): 4, ("bob", "d"): 2})
        firefox.driver.execute_script("history.back()")
        firefox.shows("Question 2 of 2")
        firefox.tap("Skip (can't answer)")
        eventually(lambda: answers(project), {("bob", "0042"): 4})
        firefox.tap("Withdraw")
        firefox.tap("Remove my answers")
        firefox.shows("Answers removed: 1.")
    assert answers(project) == {}


def test_a_walk_in_joins_once_and_the_organiser_closes_joining(firefox, project):
    settle(project, "[joining]\nopen = true")
    with running(project) as server:
        for button in ("Join", "That was me: carry on"):
            firefox.driver.navigate(server.links.join_url)
            firefox.tap(button)
            firefox.shows("There is no question")
        firefox.driver.navigate(server.links.organiser_url)
        firefox.shows("1 of at most")
        eventually(lambda: firefox.look("document.getElementById('qr').naturalWidth > 0"))
        firefox.tap("Close joining")
        firefox.shows("Open joining again")
        assert server.join("late").status_code == 403


def test_the_offline_page_keeps_answers_over_a_reload_and_saves_them(firefox, tmp_path):
    (project := films()).export("html", tmp_path / "pages")
    firefox.driver.navigate((tmp_path / "pages/bob.html").as_uri())
    firefox.tap("5 stars")
    firefox.shows("1 of 2 done")
    firefox.driver.refresh()
    firefox.tap("1 star")
    firefox.shows("Thank you")
    firefox.tap("Save answers")
    eventually(lambda: [file.stat().st_size > 0 for file in firefox.downloads.glob("answers-*")], [True])
    project.collect(firefox.downloads.glob("answers-*.csv"))
    assert answers(project) == {("bob", "0042"): 5, ("bob", "d"): 1}
