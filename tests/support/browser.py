"""One Chromium for a test process, and pages that fail their test when a script goes wrong."""

import asyncio
import contextlib

from playwright.sync_api import expect, sync_playwright

from support.console import PASSWORD
from support.needs import program

PHONE, WALL = {"width": 390, "height": 844}, {"width": 1920, "height": 1080}
TIMEOUT_MS = 60_000
# The words that run out of their tile or off the screen, and the smallest type.
CUT_OFF = """() => {
  const cut = [], range = document.createRange();
  let smallest = Infinity;
  for (const tile of document.querySelectorAll("main > *")) {
    const box = tile.getBoundingClientRect(), main = tile.parentNode.getBoundingClientRect();
    const texts = document.createTreeWalker(tile, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      range.selectNode(texts.currentNode);
      const { left, right, top, bottom } = range.getBoundingClientRect();
      const inside = (one) => left >= one.left - 1 && right <= one.right + 1
        && top >= one.top - 1 && bottom <= one.bottom + 1;
      if (!inside(box) || !inside(main)) cut.push(texts.currentNode.data);
      const { fontSize } = getComputedStyle(texts.currentNode.parentNode);
      smallest = Math.min(smallest, parseFloat(fontSize));
    }
  }
  return [cut, smallest, document.documentElement.scrollHeight - innerHeight];
}"""
# `notes` lists the pitch of each note that the page has played.
_LISTEN = """
window.notes = [];
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (when) {
  window.notes.push(this.frequency.value);
  start.call(this, when);
};
"""


class Chromium:
    def __init__(self):
        path = program("chromium")
        expect.set_options(timeout=TIMEOUT_MS)
        self._playwright = sync_playwright().start()
        self._browser = self._playwright.chromium.launch(
            executable_path=path, args=["--disable-gpu"]
        )
        self._loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)

    @contextlib.contextmanager
    def _driving(self):
        """Playwright leaves its loop marked as running, which would fail a later `asyncio.run`."""
        asyncio._set_running_loop(self._loop)
        try:
            yield
        finally:
            asyncio._set_running_loop(None)

    @contextlib.contextmanager
    def pages(self):
        """Yields a function that opens a page, and closes them all at the end.

        It then fails on any script error, breach of a page's policy or request to another host.
        """
        problems = []

        def new_page(**options):
            size = {"viewport": {"width": 1200, "height": 700}}
            context = self._browser.new_context(**size | options)
            contexts.callback(context.close)
            context.set_default_timeout(TIMEOUT_MS)
            context.add_init_script(_LISTEN)
            context.on("weberror", lambda at: problems.append(f"{at.error} {at.error.stack}"))
            context.on("console", lambda said: _is_fault(said) and problems.append(said.text))
            context.on("request", lambda to: "//127.0.0.1:" in to.url or problems.append(to.url))
            return context.new_page()

        with self._driving(), contextlib.ExitStack() as contexts:
            yield new_page
        assert not problems, problems

    def close(self):
        with self._driving():
            self._playwright.stop()


def _is_fault(said):
    # Vue catches an error in a handler or a component, and only logs it.
    thrown = said.type == "error" and "Error: " in said.text
    return thrown or "Security Policy" in said.text


def log_in(page, url, name):
    """Opens `url` as one of the users of a `ConsoleHub`."""
    page.goto(url)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url(url)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
