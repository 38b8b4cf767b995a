"""The real `hames console`, in a real Chromium."""

import json
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Even headless, each window would load two pages for its address bar, at more than a second of processor time.
# Our flag replaces Playwright's, so the rest repeats what that turns off to keep Chromium quiet.
FEATURES_OFF = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess,"
    "AimEnabled,HttpsUpgrades,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,PreconnectToSearch"
)
PATIENCE_MS = 60_000


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        flags = [*QUIET, f"--disable-features={FEATURES_OFF}"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        yield browser
        browser.close()


@contextmanager
def console(pit, **options):
    """Yields its address."""
    process = pit.start("console", "--json", **options)
    try:
        yield json.loads(process.stdout.readline())["url"]
    finally:
        process.terminate()
        _, errors = process.communicate(timeout=60)
    assert (process.returncode, "Traceback" in errors) == (0, False), errors


class Visit:
    """A page that notes whatever goes wrong: an error, a dialog, or a request to another host."""

    def __init__(self, browser, url, **options):
        self.url, self.troubles = url, []
        self.context = browser.new_context(**options)
        self.context.set_default_timeout(PATIENCE_MS)
        self.page = page = self.context.new_page()
        origin = url[: url.index("/", 8) + 1]
        page.on("console", lambda message: message.type == "error" and self.troubles.append(message.text))
        page.on("pageerror", lambda error: self.troubles.append(str(error)))
        page.on("dialog", lambda dialog: (self.troubles.append("a dialog opened"), dialog.dismiss()))
        self.context.on("request", lambda one: one.url.startswith(origin) or self.troubles.append(one.url))

    def go(self, path=""):
        assert self.page.goto(self.url + path).status == 200, self.page.inner_text("body")
        return self.page

    def follow(self, name):
        self.page.get_by_role("link", name=name).first.click()

    def press(self, name):
        self.page.get_by_role("button", name=name).first.click()

    def see(self, text, within="main"):
        self.page.locator(within).get_by_text(text).locator("visible=true").first.wait_for()
