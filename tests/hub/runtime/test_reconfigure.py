"""A real hub takes new settings while it runs, and across a restart or a takeover."""

import contextlib
import json
import multiprocessing
import time

import pytest

from fulmen_core.clock import Instant, iso
from fulmen_core.errors import InputError
from fulmen_core.settings import validate
from fulmen_hub.forecast import service as forecast_service
from fulmen_hub.forecast.pipeline import Outcome
from fulmen_hub.runtime.embedded_broker import embedded_broker
from fulmen_hub.runtime.hub import Hub
from fulmen_hub.settings.hub import HubConfig
from support.changes import feed, zone
from support.console import ConsoleHub
from support.feeds import Provider
from support.outputs import Receiver, webhook
from support.servers import free_port, wait_for
from support.sites import EPOCH_S, at, feed_report
from support.stations import subscribed

STATES = "fulmen/v1/field/zone/+/state"


def config_of(folder, port, *zones, **more):
    table = {"site": "field", "broker": {"port": port}, "zone": list(zones), "feed": [feed()]}
    return validate(HubConfig, table | {"data_dir": str(folder)} | more, "hub.toml")


def take(hub, config):
    done = hub.reconfigure(config)
    wait_for(lambda: hub.step(0) and done.done())
    done.result()


def levels_of(hub):
    hub.step()
    return {name: state.level for name, state in hub.view.zones.items()}


def retained(port):
    with subscribed(port, STATES) as (_, heard):
        wait_for(lambda: heard)
    return {(one := json.loads(item.payload))["zone"]: one["level"] for item in heard}


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("site", {"site": "other"}),
        ("data_dir", {"data_dir": "elsewhere"}),
        ("database", {"database": "sqlite:///other.db"}),
        ("broker", {"broker": {"port": 1}}),
        ("console.port", {"console": {"port": 21500}}),
    ],
)
def test_what_needs_a_restart_is_refused_with_all_that_came_with_it(tmp_path, key, change):
    hub = Hub(before := config_of(tmp_path, 21501, zone()), services=())
    with pytest.raises(InputError, match=f"^{key} cannot change while the hub runs"):
        hub.reconfigure(config_of(tmp_path, 21501, zone("new"), **change))
    hub.step(0)
    assert hub.config is hub.view.config is before


def test_people_pages_and_subscribers_follow_changes_and_lose_nothing(tmp_path, mosquitto):
    with Receiver() as crew, Receiver() as guests:
        outputs = {"webhook": [webhook("crew", crew.url)]}
        site = ConsoleHub(tmp_path, mosquitto, outputs=outputs, zone={"dwell": "5 min"})

        def change(*zones, **more):
            console = {"port": site.config.console.port}
            config = config_of(tmp_path, mosquitto.port, *zones, console=console, **more)
            site.hub.reconfigure(config).result(60)

        with site, subscribed(mosquitto.port, STATES) as (_, heard):
            page = site.client("viewer")
            site.minutes(6)
            wait_for(lambda: heard and b'"level":"clear"' in heard[-1].payload)
            first, since = len(heard), site.hub.view.zones["pitch"].since
            pitch = {"name": "pitch", **at(0), "dwell": "5 min"}
            stations = [{"name": "mast", **at(1)}]
            change(pitch, zone("new", 3), station=stations, outputs=outputs)
            assert [one["zone"] for one in page.get("/api/v1/status").json()["zones"]] == [
                "pitch",
                "new",
            ]
            wait_for(lambda: site.hub.view.field_map)
            change(pitch | {"name": "oval"}, outputs=outputs)
            wait_for(
                lambda: (
                    retained(mosquitto.port)
                    == {"pitch": "clear", "oval": "clear", "new": "unknown"}
                )
            )
            states = [json.loads(item.payload) for item in heard[first:]]
            assert {one["level"] for one in states if one["zone"] != "new"} == {"clear"}
            assert site.hub.view.zones["oval"].since == since and not site.hub.view.field_map

            crew.status = 500
            site.strike()
            wait_for(lambda: crew.asked)
            outputs["webhook"].append(webhook("guests", guests.url))
            change(pitch | {"name": "arena", "id": "pitch"}, outputs=outputs)
            crew.status = 200
            wait_for(lambda: site.step(after_s=1) or (crew.accepted and guests.accepted))
            site.minutes(6)
            wait_for(lambda: crew.kinds == guests.kinds == ["warning", "clear"])
            assert len(crew.accepted) == 2 and not site.hub.view.faults.keys() - {"outputs/crew"}


def test_the_embedded_brokers_login_outlives_a_change(tmp_path):
    port = free_port()
    broker = {"port": port, "embedded": True}
    with embedded_broker("127.0.0.1", port, ["field"]) as running:
        config = running.admit(config_of(tmp_path, port, zone(), broker=broker))
        with Hub(config, services=["outputs"]) as hub:
            outputs = {"home_assistant": {"port": port}}
            with subscribed(port, "fulmen/v1/field/zone/new/home_assistant") as (_, heard):
                take(hub, config_of(tmp_path, port, zone("new"), broker=broker, outputs=outputs))
                wait_for(lambda: hub.step() and heard)
            unfinished = hub.reconfigure(config)
    for done in (unfinished, hub.reconfigure(config)):
        with pytest.raises(InputError, match="the hub stopped"):
            done.result(0)


def test_a_hub_that_takes_over_with_newer_or_older_settings_judges_by_what_was_stored(
    tmp_path, mosquitto, database_url
):
    now_s = EPOCH_S

    def started(*zones):
        config = config_of(tmp_path, mosquitto.port, *zones, database=database_url)
        return Hub(config, lambda: Instant(now_s, now_s), ["recall"])

    def report(hub, seconds, *east_km):
        nonlocal now_s
        wait_for(lambda: hub.step() and hub.view.restored)
        now_s += seconds
        hub.submit(feed_report(EPOCH_S, now_s, *((now_s, km) for km in east_km)))

    with started(zone()) as hub:
        report(hub, 400, 26)
        wait_for(lambda: levels_of(hub) == {"pitch": "clear"})
    with started(zone("oval"), zone("near", 24), zone("far", -20)) as hub:
        report(hub, 10)
        wait_for(lambda: levels_of(hub) == {"oval": "clear", "near": "warning", "far": "clear"})
        assert hub.view.zone_ids["oval"] == "pitch"
    with started(zone()) as hub:
        report(hub, 10)
        topics = {"pitch": "clear", "oval": "clear", "near": "warning", "far": "unknown"}
        wait_for(lambda: hub.step() and retained(mosquitto.port) == topics)


def test_only_a_feed_that_changed_starts_again_and_its_zone_stays_covered(tmp_path, mosquitto):
    def calm(_query):
        return 200, {}, json.dumps({"until": iso(time.time()), "strikes": []}).encode()

    others = set(multiprocessing.active_children())
    with Provider() as server:
        server.pages["/"] = calm
        asked = {"url": server.url, "complete_through": "until", "window": "1 h", "every": "2 s"}

        def settings(*zones, radius_km=100):
            feeds = [feed(radius_km=radius_km, **asked)] * bool(radius_km)
            return config_of(tmp_path, mosquitto.port, *zones, feed=feeds)

        def children_after_two_answers():
            for _ in range(2):
                was = hub.view.feeds["net"].covered
                wait_for(lambda: hub.step() and hub.view.feeds["net"].covered != was, 120)  # noqa: B023
            return set(multiprocessing.active_children()) - others

        with Hub(settings(zone()), services=["feeds"]) as hub:
            wait_for(lambda: levels_of(hub) == {"pitch": "clear"}, 120)
            first, start_s = children_after_two_answers(), hub.view.feeds["net"].covered[-1][0]
            events = []
            hub.listen(lambda result: events.extend(event.zone for event in result.events))
            take(hub, settings(zone(), zone("new", 30)))
            assert children_after_two_answers() == first
            wait_for(lambda: levels_of(hub) == {"pitch": "clear", "new": "clear"})
            take(hub, settings(zone(), zone("new", 150), radius_km=200))
            assert children_after_two_answers().isdisjoint(first)
            assert hub.view.feeds["net"].covered[-1][0] <= start_s
            wait_for(lambda: levels_of(hub) == {"pitch": "clear", "new": "unknown"})
            assert "pitch" not in events
            server.pages.clear()
            wait_for(lambda: hub.step() and "feed net" in hub.view.faults)
            take(hub, settings(zone(), radius_km=0))
            wait_for(lambda: hub.step() and not hub.view.faults)
            assert set(multiprocessing.active_children()) <= others


def test_forecasts_and_the_day_ahead_follow_the_zones_and_their_own_settings(
    tmp_path, mosquitto, monkeypatch
):
    class Worker(contextlib.nullcontext):
        def run(self, name, situation, stop, alone):
            asked.append([one.name for one in situation.config.zones])
            return Outcome.failed(name, "is only a stand-in")

    asked = []
    monkeypatch.setattr(forecast_service, "_WORKER", Worker())
    monkeypatch.setattr(forecast_service, "RETRY_S", 0.1)
    off = {"feed": [], "forecast": {"enabled": False}}
    with Hub(
        config_of(tmp_path, mosquitto.port, zone(), **off), services=["forecast", "day_ahead"]
    ) as hub:
        for name in ("pitch", "oval"):
            take(hub, config_of(tmp_path, mosquitto.port, zone(name)))
            wait_for(lambda name=name: hub.step() and [name] in asked)
            wait_for(
                lambda name=name: hub.step() and [day.zone for day in hub.view.days_ahead] == [name]
            )
        wait_for(lambda: hub.step() and "forecast" in hub.view.faults)
        take(hub, config_of(tmp_path, mosquitto.port, zone("oval"), **off))
        wait_for(lambda: hub.step() and not hub.view.faults)
