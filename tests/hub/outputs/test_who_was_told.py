"""The words for what became of each notice, in a real hub's log and in a released database."""

import shutil

from fulmen_core.clock import iso
from fulmen_hub.status.told import who_was_told
from fulmen_hub.store.database import opened
from fulmen_hub.store.deliveries import deliveries
from support.console import ConsoleHub
from support.outputs import Receiver, webhook
from support.released import RELEASED
from support.servers import wait_for
from support.sites import EPOCH_S


def test_the_log_says_who_was_not_reached_and_who_was_outside_their_hours(tmp_path, mosquitto):
    with Receiver() as good, Receiver(500) as failing:
        hooks = [webhook("good", good.url), webhook("failing", failing.url)]
        outputs = {
            "webhook": [*hooks, webhook("night", good.url, schedule="nights")],
            "schedule": [{"name": "nights", "hours": [{"from": "20:00", "to": "06:00"}]}],
        }
        with ConsoleHub(tmp_path, mosquitto, outputs=outputs) as site:
            site.calm()
            site.strike()
            wait_for(lambda: site.fault("outputs/failing") and good.kinds)
            site.calm()
            wait_for(lambda: site.results("failing")[:1] == [("warning", "superseded")])
            period = {"from": iso(EPOCH_S), "to": iso(site.now_s + 1)}
            log = site.client("viewer").get("/api/v1/history/log", params=period).json()
    warned = {e["who"]: e["detail"] for e in log if e["what"].startswith("LIGHTNING WARNING")}
    assert warned.keys() == {"good", "failing", "night"}
    assert warned["good"].startswith("Told after")
    assert warned["failing"].startswith("NOT REACHED: answered HTTP 500")
    assert warned["night"] == "Not told: outside their hours"


def test_a_released_databases_failures_read_as_failures(tmp_path):
    shutil.copy(RELEASED / "site" / "data" / "fulmen.db", tmp_path)
    with opened(f"sqlite:///{tmp_path / 'fulmen.db'}") as database:
        stored = deliveries(database, "cape")
    assert "cap-feed" in {delivery.target for delivery in stored}
    assert {(told.target, told.outcome) for told in who_was_told(stored)} == {
        ("dispatch", "told"),
        ("spare", "not_reached"),
    }
