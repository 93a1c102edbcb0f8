"""The day ahead on a running hub: REST, MQTT and the console's card."""

import json

import jsonschema
import numpy as np
import pytest
from playwright.sync_api import expect

from fulmen_core import topics
from fulmen_core.clock import Instant, to_datetime
from fulmen_core.settings import validate
from fulmen_hub.forecast.day_ahead import REPEAT_S
from fulmen_hub.messages.day_ahead import DayAhead
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.runtime.hub import Hub
from fulmen_hub.settings.feeds import ThunderSource, with_provider_defaults
from fulmen_hub.settings.forecast import site_grid
from fulmen_hub.status.day_ahead import day_ahead
from fulmen_hub.store.frames import FrameFolder
from fulmen_hub.store.point_forecasts import PointForecastFolder
from fulmen_models.day_ahead.risk import Period, RiskForecast
from fulmen_models.readers.frames import HRRR_LIGHTNING, SiteFrame
from support.console import PASSWORD, ConsoleHub
from support.needs import ROOT
from support.outputs import examples, last_json, overheard
from support.servers import wait_for
from support.sites import EPOCH_S, HOME, hub_config

# 11:00 in Dubai.
ELEVEN_S = EPOCH_S - 3600


def chances(percents, stale_s=ELEVEN_S + 9 * 3600):
    periods = [
        Period.of_chance(ELEVEN_S + 3600 * hour, ELEVEN_S + 3600 * (hour + 1), percent / 100)
        for hour, percent in enumerate(percents)
        if percent is not None
    ]
    return RiskForecast("nws", ELEVEN_S, stale_s, periods)


class AheadHub(ConsoleHub):
    """At noon it has the NWS's chances until 20:00, and an HRRR run that flashes at 22:00."""

    def __init__(self, folder, broker):
        super().__init__(folder, broker, time_zone="Asia/Dubai")
        table = {"provider": "nws", "url": "http://127.0.0.1:9"}
        nws = validate(ThunderSource, with_provider_defaults(table, self.config.zones), "test")
        self.config = config = self.config.model_copy(update={"feeds": [*self.config.feeds, nws]})
        PointForecastFolder(config, nws).put(HOME, chances([0, 2, 4, 8, 15, 40, 70, 55, 20]))
        grid = site_grid(config.zones)
        frames = FrameFolder(config.state_dir / "frames", grid)
        for lead in range(1, 13):
            fields = {HRRR_LIGHTNING: np.full(grid.shape, lead == 12, np.float32)}
            frames.add("wrf", SiteFrame(ELEVEN_S + 3600 * lead, EPOCH_S, fields), ELEVEN_S, 21_600)
        services = ["console", "day_ahead"]
        self.hub = Hub(config, lambda: Instant(self.now_s, self.now_s), services, self.lead)


@pytest.mark.parametrize(
    ("percents", "summary"),
    [
        ([], "Risk of lightning unknown: no fresh forecast"),
        ([0] * 24, "Lightning unlikely for the next 24 hours"),
        ([0] * 14, "Lightning unlikely 11:00-01:00; unknown tomorrow from 01:00"),
        (
            [None, 20, 60],
            "Lightning likely 13:00-14:00; possible 12:00-13:00; unknown 11:00-12:00,",
        ),
        ([20, *[0] * 22, 20], "possible 11:00-12:00, tomorrow from 10:00; otherwise unlikely"),
    ],
)
def test_the_summary_is_in_the_sites_time_and_hides_no_unknown_hour(percents, summary):
    config = hub_config(time_zone="Asia/Dubai")
    assert summary in day_ahead(config, "pitch", [chances(percents)], ELEVEN_S).summary


def test_the_manuals_example_is_a_message():
    [example] = examples("day-ahead.md", "json")
    assert DayAhead.model_validate_json(example).hours[0].risk == "likely"


def test_rest_and_mqtt_follow_the_sources_and_no_level_follows_them(tmp_path, mosquitto):
    topic = topics.zone("field", "pitch", "day_ahead")
    with overheard(mosquitto, topic) as (_, heard), AheadHub(tmp_path, mosquitto) as site:
        client = site.client("viewer")

        def hours_once(field, first):
            def served():
                [day] = client.get("/api/v1/day-ahead").raise_for_status().json()["zones"]
                return day["hours"][0][field] == first and day["time"] == iso_now() and day

            day = wait_for(served)
            wait_for(lambda: last_json(heard, "day_ahead") == day)
            return day["hours"]

        def iso_now():
            return to_datetime(site.now_s).isoformat().replace("+00:00", "Z")

        hours = hours_once("source", "nws")
        assert [hour["source"] for hour in hours] == ["nws"] * 8 + ["hrrr"] * 3 + [None] * 13
        assert [hours[5][key] for key in ("risk", "chance", "age_s")] == ["likely", 0.7, 3600]
        assert [(one["risk"], one["chance"]) for one in hours[10:12]] == [
            ("likely", None),
            ("unknown", None),
        ]
        schema = json.loads((ROOT / "docs/schemas/day_ahead.json").read_text())
        jsonschema.validate(last_json(heard, "day_ahead"), schema)
        assert client.get("/api/v1/day-ahead?zone=pool").status_code == 404
        assert site.client().get("/api/v1/day-ahead").status_code == 401

        site.minutes(31)
        outlook = {"source": "outlook", "model": "m", "probability": {60: 0.9, 120: 0.01}}
        issued = to_datetime(site.now_s)
        site.step(ZoneForecast(site="field", zone="pitch", issued_at=issued, **outlook))
        site.settle()
        site.step(after_s=REPEAT_S)
        assert [hour["chance"] for hour in hours_once("source", "network")[:3]] == [0.9, 0.9, 0.08]
        assert site.hub.view.zones["pitch"].level == "clear"

        site.minutes(11, strikes_km=[3])
        hours = hours_once("source", "level")
        assert [hour["risk"] for hour in hours[:3]] == ["possible", "possible", "unlikely"]

        site.step(after_s=9 * 3600)
        assert {hour["risk"] for hour in hours_once("source", None)} == {"unknown"}


@pytest.mark.browser
def test_the_card_shows_the_day_on_a_phone_and_drops_it_when_it_runs_out(
    new_page, tmp_path, mosquitto
):
    page = new_page(viewport={"width": 360, "height": 740}, timezone_id="America/Lima")
    with AheadHub(tmp_path, mosquitto) as site:
        site.minutes(31)
        login = {"name": "viewer", "password": PASSWORD}
        assert page.request.post(f"{site.url}/api/v1/session", data=login).ok
        page.goto(site.url)
        day = page.locator(".day-ahead")
        expect(day).to_contain_text("Lightning likely 17:00-19:00, 22:00-23:00; possible 15:00")
        expect(day).to_contain_text("from NWS (1 h 31 min old) and HRRR (1 h 31 min old)")
        expect(day.get_by_label("17:00: Likely 70%")).to_be_visible()
        expect(day.get_by_label("23:00: Unknown")).to_have_text("?23")
        day.locator("summary").click()
        expect(day.locator(".hours li").nth(10)).to_have_text("22:00●LikelyHRRR")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.route("**/day-ahead*", lambda route: route.abort())
        site.minutes(11)
        expect(day).to_have_text("Day ahead: unknown, with no fresh forecast")
