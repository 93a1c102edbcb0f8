"""A real hub with more zones than it describes in each view."""

import pytest

from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.strikes import CheckedReport
from fulmen_hub.runtime.hub import Hub
from fulmen_hub.store import strike_parts
from fulmen_hub.upkeep import recent_strikes
from support.continent import Continent
from support.servers import wait_for


@pytest.fixture
def config(tmp_path, mosquitto):
    return Continent(120).config(data_dir=str(tmp_path), broker={"port": mosquitto.port})


def test_an_action_that_changes_no_level_is_in_the_next_view(config):
    with Hub(config, services=()) as hub:
        wait_for(lambda: hub.step() and hub.view.restored)
        for count, by in enumerate(("ann", "bob"), 1):
            hub.submit(Action(kind="hold", zone="z119", by=by, duration_s=600))
            while not any(isinstance(one, Action) for one in hub.step(0).recorded):
                pass
            reasons = hub.view.zones["z119"].reasons
            assert sum(reason.rule == "manual_hold" for reason in reasons) == count


def test_a_restarted_hub_gets_its_strikes_back(config, monkeypatch):
    monkeypatch.setattr(strike_parts, "PART_STRIKES", 100)
    monkeypatch.setattr(recent_strikes, "LOOK_EVERY_S", 0.01)
    with Hub(config, services=()) as hub:
        wait_for(lambda: hub.step() and hub.view.restored)
        now_s = hub.clock().wall_s
        strikes = Continent(120).strikes(now_s - 7000, now_s - 1, 0.05)
        hub.submit(CheckedReport(feed="net", strikes=strikes))
        wait_for(lambda: hub.step() and len(hub.view.strikes))
    with Hub(config, services=["recent_strikes"]) as hub:
        wait_for(lambda: hub.step() and 0 < hub.view.strikes.whole_since_s < now_s - 7100)
        assert hub.view.strikes.since().listed() == strikes.listed()
