"""A forecast that stops work: its hold, what follows it, and restarts."""

import pytest

from fulmen_core.clock import to_datetime
from fulmen_core.errors import InputError
from fulmen_hub.decide.view_builder import ViewBuilder
from fulmen_hub.forecast.situation import MillMinutes, situation_of
from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.settings.hub import HubConfig
from support.sites import EPOCH_S, Bench, at, feed_report, hub_config

DWELL, HOLD = 300, 120
PITCH = {"name": "pitch", **at(0)}


class FeedSite(Bench):
    """A clear zone with a strike feed."""

    def __init__(self, **zone):
        super().__init__(hub_config(stations=(), feed=True, zone={"dwell": f"{DWELL} s"} | zone))
        self.step(feed_report(EPOCH_S - DWELL, EPOCH_S))
        assert self.level == "clear"

    def forecast(self, source="nowcast", hold_s=HOLD, **said):
        made = {"issued_at": to_datetime(self.now.wall_s), "model": "m@1", "probability": {}}
        self.step(
            ZoneForecast(site="field", zone="pitch", source=source, hold_s=hold_s, **made, **said)
        )
        return self.level

    def strike(self, km):
        self.step(feed_report(self.now.wall_s, self.now.wall_s, (self.now.wall_s, km)))

    def calm(self, seconds):
        return self.run(seconds, feed=True)

    @property
    def rules(self):
        return [reason.rule for reason in self.state.reasons]


def test_the_warning_lasts_its_hold_and_the_all_clear_takes_a_whole_dwell():
    site = FeedSite()
    assert site.forecast(warning="Soon", warning_value=0.2) == "warning"
    reason = site.state.reasons[0]
    assert (reason.text, reason.value, reason.unit, reason.model) == (
        "Soon", 0.2, "probability", "m@1",
    )  # fmt: skip
    assert site.state.earliest_clear.timestamp() == EPOCH_S + DWELL
    assert site.calm(HOLD - 2) == {"warning"}
    assert site.calm(DWELL - HOLD) == {"watch"}
    assert site.state.sheltering
    assert site.calm(2) == {"clear"}
    assert not site.state.sheltering


@pytest.mark.parametrize("zone", [{"forecast_warns": False}, {"preset": "airport_ramp"}])
def test_a_zone_that_turns_it_off_gets_a_watch(zone):
    site = FeedSite(**zone)
    assert site.forecast(warning="Soon") == "watch"
    assert (site.state.reasons[0].text, site.state.sheltering) == ("Soon", False)


def test_no_hold_outlasts_the_dwell():
    site = FeedSite()
    site.forecast(warning="Soon", hold_s=10 * DWELL)
    assert site.calm(DWELL - 2) == {"warning"}
    assert site.calm(2) == {"clear"}


def test_it_neither_shortens_nor_hides_a_strikes_warning():
    site = FeedSite()
    site.strike(3)
    site.calm(10)
    site.forecast(warning="Soon")
    site.forecast("first-flash", warning="A tall echo", warning_value=44, warning_unit="dBZ")
    assert site.rules[:3] == ["strike", "nowcast_forecast_warning", "first-flash_forecast_warning"]
    site.forecast()
    assert site.calm(DWELL - 12) == {"warning"}


def test_it_gives_no_coverage_and_ends_only_under_coverage():
    site = FeedSite()
    site.forecast(warning="Soon")
    assert site.run(2 * DWELL) == {"warning"}
    site.forecast(warning="Soon")
    assert not site.state.covered
    assert site.calm(DWELL - 2) == {"warning", "watch"}


@pytest.mark.parametrize("cause", ["forecast", "strike"])
def test_a_weaker_forecast_keeps_a_warning_going_and_starts_none(cause):
    site = FeedSite()
    assert site.forecast(keeps_warning="Still") == "clear"
    site.forecast(warning="Soon") if cause == "forecast" else site.strike(3)
    for _ in range(4):
        assert site.calm(HOLD - 20) == {"warning"}
        site.forecast(keeps_warning="Still")
    site.calm(HOLD)
    assert site.forecast(keeps_warning="Still") == "watch"


def test_a_weaker_forecast_does_not_prolong_a_manual_hold():
    site = FeedSite()
    site.step(Action(kind="hold", by="ana", duration_s=600))
    site.forecast(keeps_warning="Still")
    site.step(Action(kind="release", by="ana"))
    assert site.level == "clear"


@pytest.mark.parametrize("source", ["checkpoint", "broker"])
def test_the_warning_and_the_wait_for_the_all_clear_outlive_the_hub(source):
    def restart():
        site.restart(site.saved() if source == "checkpoint" else site.state)

    site = FeedSite()
    site.strike(20)
    site.forecast(warning="Soon")
    restart()
    assert site.calm(HOLD - 2) == {"warning"}
    for _ in range(3):
        site.strike(20)
        site.calm(DWELL / 2)
    restart()
    assert (site.level, site.state.sheltering) == ("watch", True)


def test_turning_forecast_warnings_off_costs_no_dwell():
    site = FeedSite()
    saved, site.config = site.saved(), FeedSite(forecast_warns=False).config
    site.restart(saved, feed_report(EPOCH_S - DWELL, EPOCH_S))
    assert site.level == "clear"


def test_a_feed_that_is_taken_out_cannot_stop_work_through_the_nowcast():
    feeds = [{"name": name, "area": {**at(0), "radius": "100 km"}} for name in ("net", "bad")]
    site = Bench(HubConfig.model_validate({"site": "s", "zone": [PITCH], "feed": feeds}))
    views = ViewBuilder(site.site)

    def strikes_for_the_nowcast(*inputs):
        views.note(site.step(*inputs))
        view = views.view(site.now, site.now)
        assert len(view.strikes.since()) == 2
        return len(situation_of(site.config, view, MillMinutes()).strikes)

    good = feed_report(EPOCH_S - 60, EPOCH_S, (EPOCH_S, 50))
    bad = feed_report(EPOCH_S - 60, EPOCH_S, (EPOCH_S, 50), (EPOCH_S, 3))
    assert strikes_for_the_nowcast(good, bad.model_copy(update={"feed": "bad"})) == 2
    taken_out = Action(kind="out_of_service", by="ana", source="bad", duration_s=600)
    assert strikes_for_the_nowcast(taken_out) == 1


def test_zones_inherit_the_sites_preset_unless_they_name_one():
    zones = [PITCH, PITCH | {"name": "other", "preset": "default"}]
    table = {"site": "s", "preset": "airport_ramp", "zone": zones}
    inherits, own = HubConfig.model_validate(table).zones
    assert (round(inherits.warning_radius_km), inherits.forecast_warns) == (8, False)
    assert (round(own.warning_radius_km), own.forecast_warns) == (16, True)
    with pytest.raises(InputError, match=r"^test: preset: no preset is called 'golf'[^;]*;[^;]*$"):
        hub_config(preset="golf")
