"""What `init` and `enrol` write stops work at one level, and `check` says so."""

from pathlib import Path

import pytest

from fulmen.admin.checks.levels import relay_levels, siren_levels
from fulmen.emulation.edge_config import load_edge
from fulmen_core.alerts import Level
from fulmen_core.link import Received
from fulmen_core.settings import load
from fulmen_edge.alarm import LocalAlarm
from fulmen_edge.siren.config import SirenConfig
from fulmen_edge.siren.horn import Horn
from fulmen_hub.decide.view_builder import ViewBuilder
from fulmen_hub.messages.notice import NoticeKind
from fulmen_hub.outputs.home_assistant import home_state
from fulmen_hub.outputs.news import DueNotice
from fulmen_hub.outputs.wording import Wording
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.status.zones import SiteLevels
from support.servers import free_port
from support.setup import POSITION, edit, fulmen
from support.sites import EPOCH_S, Bench, Mill, feed_report

HUB = Path("hub.toml")
GATE, HORN = Path("enrolled/cape/gate/edge.toml"), Path("enrolled/cape/horn/siren.toml")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def enrol_a_relay_and_a_horn(options=""):
    fulmen(f"init --site cape --position {POSITION} --host hub.example {options}")
    fulmen(f"enrol net --as feed --position {POSITION} --radius 100km")
    fulmen(f"enrol gate --position {POSITION} --no-mill --relay 17")
    fulmen("enrol horn --as siren")


def test_relay_horn_and_messages_stop_on_warning_and_resume_at_the_all_clear():
    enrol_a_relay_and_a_horn()
    edit(HUB, '# dwell = "30 min"', 'dwell = "2 min"')
    hub, siren = Bench(load(HubConfig, HUB)), load(SirenConfig, HORN)
    alarm, horn = LocalAlarm(load_edge(GATE)), Horn(Level(siren.sounds_on), drills=False)

    def after(seconds, km=None):
        """The level, who says that work may go on, and the message."""
        for second in range(0, seconds, 5):
            hub.now_s += 5
            now = hub.now
            strikes = [(now.wall_s, km)] if km and not second else []
            hub.step(feed_report(EPOCH_S - 120, now.wall_s, *strikes))
            state = hub.site.announcer.states["main"]
            alarm.hear(Received(*alarm.subscriptions, state.model_dump_json().encode()), now)
            relay, (_, strobe) = alarm.step([], now)["relay"], horn.step(state, now.mono_s)
        news = DueNotice(NoticeKind(state.level), "", state)
        text = Wording(hub.config).message([news], now.wall_s)[1]
        assert ("Wait for the all-clear" in text) == strobe
        view = ViewBuilder(hub.site).view(now, now)
        home = home_state(SiteLevels(view, view.zones, live=True), state, None)
        return state.level, {relay, not strobe, home.may_work}, text.split("\n")[0]

    assert after(20) == ("clear", {True}, "Outdoor work may resume.")
    assert after(20, km=20) == ("watch", {True}, "Be ready to take shelter.")
    assert after(60, km=15) == ("warning", {False}, "Take shelter now.")
    assert after(90, km=20) == ("watch", {False}, "This is not an all-clear. Stay in shelter.")
    assert after(60) == ("clear", {True}, "Outdoor work may resume.")
    assert after(20, km=20) == ("watch", {True}, "Be ready to take shelter.")


@pytest.mark.parametrize(("field", "level"), [(1200, "watch"), (1600, "warning")])
def test_a_stations_own_mill_stops_work_no_sooner_than_one_of_several_at_the_hub(field, level):
    enrol_a_relay_and_a_horn()
    alarm, mill = LocalAlarm(load_edge(GATE)), Mill("gate")
    alarm.step(mill.read(2, field), mill.clock(2))
    assert (alarm.level == "warning") == (level == "warning")


def test_a_zone_added_later_and_a_stations_own_rule_take_the_sites_preset():
    enrol_a_relay_and_a_horn("--preset launch_range")
    HUB.write_text(f'{HUB.read_text()}\n[[zone]]\nname = "added"\nlat = 28.6\nlon = -80.6\n')
    zones = [*load(HubConfig, HUB).zones, load_edge(GATE).local_rule]
    assert [zone.warning_radius_km for zone in zones] == [18.52] * 3


def test_check_prints_the_radii_and_what_each_output_does():
    fulmen(f"init --position 28.57,-80.65 --relay 17 --port {free_port()}")
    HUB.write_text(
        f'{HUB.read_text()}\n[[zone]]\nname = "ramp"\nlat = 28.57\nlon = -80.65\n'
        'preset = "airport_ramp"\n[[outputs.notify]]\nname = "duty"\nfrom_level = "warning"\n'
        f'url = "json://127.0.0.1:{free_port()}/secret"\nzones = ["ramp"]\n'
    )
    printed = fulmen("check hub.toml")
    for line in (
        "zone main: warning within 10 mi (16.1 km), watch within 15 mi (24.1 km); forecasts would"
        " warn, given a feed; dwell 30 min; preset default",
        "zone ramp: warning within 5 mi (8.05 km), watch within 17 mi (27.4 km); forecasts never"
        " warn",
        "notify duty: watch: nothing; warning: told to take shelter; unknown: told after 2 min;"
        " clear: all-clear; for ramp",
    ):
        assert line in printed
    assert "/secret" not in printed


def test_check_points_out_a_relay_or_horn_that_stops_work_on_watch():
    def verdicts():
        return relay_levels(*load_edge(GATE).relays), siren_levels(load(SirenConfig, HORN))

    enrol_a_relay_and_a_horn()
    relay, horn = verdicts()
    assert (relay.grade, horn.grade) == ("ok", "ok")
    assert relay.text.startswith("watch: energised (unless a warning came first); warning: drops")
    assert horn.text.startswith("watch: silent; warning: one long blast, strobe on")
    edit(GATE, 'trips_on = "warning"', "")
    edit(HORN, 'sounds_on = "warning"', 'sounds_on = "watch"')
    assert [one.grade for one in verdicts()] == ["warn", "warn"]
