"""What the NWS and Open-Meteo do beyond the suite that every provider passes."""

import json
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest

from fulmen_core.alerts import Level
from fulmen_core.clock import Instant
from fulmen_core.errors import InputError
from fulmen_core.geometry import Place
from fulmen_hub.feeds.worker import poller_for
from fulmen_hub.forecast.day_ahead import LOOK_EVERY_S, MOST_REPEATS, DaysAhead
from fulmen_hub.providers.registry import PROVIDERS
from fulmen_hub.settings.hub import MAX_ZONES
from fulmen_hub.status.day_ahead import LIFETIME_S
from fulmen_models.day_ahead.answers import PointAnswer
from support.continent import Continent
from support.feeds import LAT, LON, T0, Provider, site_with
from support.thunder_answers import nws_answer, open_meteo_answer

HERE = Place(LAT, LON)
POINT, GRID_POINT = "/points/28.5,-80.6", "/gridpoints/MLB/50,60"


class Polled:
    def __init__(self, folder, server, zones=(), **feed):
        zone = [{"name": "pad", "lat": LAT, "lon": LON}, *zones]
        self.config = site_with(folder, {"kind": "thunder", "url": server.url, **feed}, zone=zone)
        self.poller = poller_for(self.config, self.config.feeds[0])

    def problem(self, at_s):
        return list(self.poller.poll(lambda: T0 + at_s))[-1].problem

    def chances(self, at_s):
        """Of each zone, for the hour that has begun."""
        return [day.hours[0].chance for day in DaysAhead(self.config).make(T0 + at_s)]


@pytest.fixture
def nws():
    with Provider() as server:
        grid_point(server, POINT, 50)
        says(server, nws_answer(HERE, T0, {0: 30}))
        yield server


def says(server, answer, path=GRID_POINT):
    server.pages[path] = (200, {}, json.dumps(answer).encode())


def grid_point(server, path, x):
    link = "http://127.0.0.1:9/never-followed"
    properties = {"gridId": "MLB", "gridX": x, "gridY": 60, "forecastGridData": link}
    says(server, {"properties": properties}, path)


def asked(server):
    return [path for path, _ in server.requests]


def test_near_zones_share_a_request_which_is_not_repeated_early(tmp_path, nws):
    site = Polled(tmp_path, nws, [{"name": "gate", "lat": LAT + 0.1, "lon": LON}], provider="nws")
    assert [site.problem(at_s) for at_s in (0, 60, 840, 900)] == [None] * 4
    assert asked(nws) == [POINT, GRID_POINT, GRID_POINT]
    assert site.chances(900) == [0.3, 0.3]
    assert "fulmen" in nws.requests[0][1]["User-Agent"]


def test_a_place_that_the_nws_does_not_serve_holds_up_no_other(tmp_path, nws):
    zones = [{"name": f"sea-{n}", "lat": LAT, "lon": LON + n} for n in range(1, 5)]
    zones.append({"name": "far", "lat": LAT + 1, "lon": LON})
    grid_point(nws, "/points/29.5,-80.6", 51)
    says(nws, nws_answer(HERE, T0, {0: 80}), "/gridpoints/MLB/51,60")
    site = Polled(tmp_path, nws, zones, provider="nws")
    assert "does not forecast for 28.5,-79.6" in site.problem(0)
    assert "does not forecast for" in site.problem(60)
    assert site.chances(60) == [0.3, None, None, None, None, 0.8]


def test_a_grid_point_that_moves_is_followed_the_next_day(tmp_path, nws):
    site = Polled(tmp_path, nws, provider="nws")
    site.problem(0)
    grid_point(nws, POINT, 51)
    says(nws, nws_answer(HERE, T0 + 86_400, {0: 5}), "/gridpoints/MLB/51,60")
    assert (site.problem(86_400), site.chances(86_400)) == (None, [0.05])


def test_a_forecast_outlives_errors_and_older_copies_but_not_its_age(tmp_path, nws):
    site = Polled(tmp_path, nws, provider="nws")
    site.problem(0)
    says(nws, nws_answer(HERE, T0 - 3600, {0: 0}))
    assert (site.problem(900), site.chances(900)) == (None, [0.3])
    says(nws, nws_answer(HERE, T0 + 7200, {0: 0}))
    assert "in the future" in site.problem(1800)
    says(nws, {"title": "Unexpected Problem", "status": 500})
    assert "is not the NWS's forecast" in site.problem(2700)
    assert "is not the NWS's forecast" in site.problem(2760)
    assert (site.chances(18 * 3600), site.chances(18 * 3600 + 1)) == ([0.3], [None])


def test_an_empty_list_ends_the_forecast_before_it_and_is_not_calm(tmp_path, nws):
    site = Polled(tmp_path, nws, provider="nws")
    site.problem(0)
    says(nws, nws_answer(HERE, T0 + 600, {}))
    assert site.problem(900) is None
    [day] = DaysAhead(site.config).make(T0 + 900)
    assert {hour.risk for hour in day.hours} == {"unknown"}


def test_a_damaged_file_reads_as_unknown_until_the_next_answer(tmp_path, nws):
    site = Polled(tmp_path, nws, provider="nws")
    site.problem(0)
    [file] = (site.config.state_dir / "point_forecasts").rglob("*.json")
    file.write_bytes(file.read_bytes()[:50])
    assert site.chances(1) == [None]
    assert (site.problem(900), site.chances(900)) == (None, [0.3])


def test_open_meteo_sends_a_paid_key_and_never_says_it(tmp_path):
    (tmp_path / "key").write_text("paid&for\n")
    with Provider() as server:
        site = Polled(tmp_path, server, provider="open-meteo", secret_file="key")
        problem = site.problem(0)
        assert "404" in problem and "paid" not in problem
        says(server, open_meteo_answer(HERE, T0 - 3600, {4: (95, 3.0, 900)}), "/v1/forecast")
        assert site.problem(60) is None
    assert "latitude=28.5&longitude=-80.6" in asked(server)[0]
    assert asked(server)[0].endswith("apikey=paid%26for")
    [day] = DaysAhead(site.config).make(T0 + 60)
    assert day.summary == "Lightning likely 14:00-16:00; otherwise unlikely"


def test_the_nws_is_refused_outside_its_area(tmp_path):
    with pytest.raises(InputError, match="it is for the United States"):
        zone = [{"name": "pad", "lat": 48.1, "lon": 11.6}]
        site_with(tmp_path, {"kind": "thunder", "provider": "nws"}, zone=zone)


@pytest.mark.parametrize("name", ["nws", "open-meteo"])
def test_a_continents_places_are_all_kept_fresh_within_the_providers_limits(name):
    provider, zones = PROVIDERS[name], Continent().config().zones
    clock = SimpleNamespace(now_s=T0)
    http = SimpleNamespace(clock=lambda: clock.now_s)
    connection = SimpleNamespace(http=http, zones=zones, every_s=provider.every_s)
    asked_s = defaultdict(list)

    class Answering(type(provider)):
        def asker(self, _connection):
            reply = SimpleNamespace(body=b"", asked_s=T0)
            return lambda place: asked_s[place].append(clock.now_s) or reply

        def read(self, _document):
            return PointAnswer("nws", None, T0, [])

    follower = Answering().follow(connection, T0)
    for clock.now_s in np.arange(T0, T0 + 8 * 3600, follower.pause_s).tolist():
        for delivery in follower.poll():
            delivery.read()
    assert set(asked_s) == set(provider.places(zones).values()) and len(asked_s) > 500
    assert max(np.diff(times_s).max() for times_s in asked_s.values()) < provider.delay_s
    all_s = np.sort(np.concatenate(list(asked_s.values())))
    for limit in provider.limits:
        in_a_period = np.searchsorted(all_s, all_s + limit.per_s) - np.arange(len(all_s))
        assert in_a_period.max() <= limit.calls * min(1, 8 * 3600 / limit.per_s)


def test_the_day_ahead_renews_an_alarmed_zone_at_once_and_the_others_in_turn(tmp_path):
    config = Continent(3 * MOST_REPEATS).config(data_dir=tmp_path)
    maker = DaysAhead(config)

    def renewed(at_s, alarmed=()):
        zones = {name: SimpleNamespace(level=Level.WARNING) for name in alarmed}
        view = SimpleNamespace(now=Instant(T0 + at_s, T0 + at_s), zones=zones, forecasts={})
        return [day.zone for day in maker.renew(view)]

    names = [zone.name for zone in config.zones]
    assert (renewed(0), renewed(1), renewed(2, ["z70"]), renewed(3)) == (names, [], *[["z70"]] * 2)
    turns = [renewed(at_s) for at_s in (20, 21, 22, 23)]
    assert list(map(len, turns)) == [MOST_REPEATS] * 3 + [0]
    assert set().union(*turns) == set(names)
    assert MAX_ZONES / MOST_REPEATS * LOOK_EVERY_S < LIFETIME_S
