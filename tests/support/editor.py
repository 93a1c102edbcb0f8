"""An admin at the console's Settings, on a site whose zone `pitch` is clear."""

import contextlib
import json
import tomllib

from playwright.sync_api import expect

from fulmen_core import topics
from support.browser import log_in, press
from support.outputs import overheard
from support.servers import Mosquitto, wait_for
from support.settings import EditedHub


class Admin:
    def __init__(self, page, site, name="admin"):
        self.page, self.site = page, site
        self.review = page.get_by_role("region", name="Review")
        log_in(page, f"{site.url}/#settings/site", name)

    def open(self, address):
        self.page.evaluate("address => location.hash = address", f"settings/{address}")
        expect(self.page.locator(f".settings-page[data-address='{address}'] h2")).to_be_visible()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def fill(self, values):
        for label, text in values.items():
            self.field(label).fill(text)

    def choose(self, label):
        """A radio button or a checkbox, by the start of its label."""
        self.page.get_by_label(label).check()

    def press(self, name):
        press(self.page, name)

    def unfold(self, title):
        self.page.locator("summary", has_text=title).click()

    def problem_at(self, label):
        about = self.field(label).get_attribute("aria-describedby")
        return self.page.locator(f"[id='{about}'] .problem")

    def confirm(self, verb):
        self.press(verb)
        expect(self.page.locator(".saved")).to_be_visible()
        expect(self.review).to_be_hidden()

    def save(self, stating=""):
        self.press("Review")
        expect(self.review).to_contain_text(stating)
        self.confirm("Save")

    def remove(self, section, name):
        self.open(f"{section}/edit/{name}")
        self.press("Remove")
        self.confirm(f"Yes, remove this {section[:-1]}")

    def written(self, *path):
        """From hub.toml. A table in a list goes by its name."""
        value = tomllib.loads(self.site.path.read_text("utf-8"))
        for key in path:
            if isinstance(value, list):
                value = {one.get("name", one.get("provider")): one for one in value}
            value = value.get(key) if value else None
        return value


@contextlib.contextmanager
def clear_site(folder, toml_text=None):
    """Yields the hub, and a function that gives each level of `pitch` heard over MQTT.

    It fails at the end unless the subscriber is still there, and has heard only `clear`.
    """
    with Mosquitto(folder) as broker, EditedHub(folder, broker, toml_text) as site:
        site.minutes(31)
        with overheard(broker, topics.zone("field", "pitch", "state")) as (_, heard):

            def levels():
                return {json.loads(message.payload)["level"] for message in list(heard)}

            wait_for(lambda: "clear" in levels())
            del heard[:-1]
            yield site, levels
            assert levels() == {"clear"}
            site.strike()
            wait_for(lambda: json.loads(heard[-1].payload)["level"] == "warning")
            assert levels() == {"clear", "warning"}
