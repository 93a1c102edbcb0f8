"""One storm, as the airfield's agents and its strike feed report it."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from fulmen.demo.sensing import SimulatedSoundCard
from fulmen.demo.site import FEED, ORIGIN
from fulmen.demo.weather import StormForecasts
from fulmen.emulation.drivers import simulated_samples
from fulmen.evaluation.playback import Tick, strike_reports
from fulmen_core.clock import Instant
from fulmen_edge.agent import Agent, Sampled
from fulmen_edge.contracts import Sensor
from fulmen_edge.drivers.mill import MillSettings
from fulmen_hub.messages.inputs import SiteInput
from fulmen_hub.settings.hub import HubConfig, Station
from fulmen_models.simulator.mills import SimulatedMill
from fulmen_models.simulator.scenarios import demo_storm
from fulmen_models.simulator.weather import Weather

TICK_S = 10.0
DURATION_S = 140 * 60.0
_FAST_S = 0.1
_AROUND_FLASH_S = 3.0
# The stations that also listen, and whether each has an antenna.
_SOUND_CARDS = {"tower": True, "north": False, "south": False}


class SimulatedStation:
    def __init__(self, config: HubConfig, station: Station, weather: Weather, now: Instant) -> None:
        self._station, self._folder = station, config.data_dir / station.name
        self._mill = SimulatedMill(station.place, resolution_v_per_m=1.0)
        self._rng = np.random.default_rng(list(station.name.encode()))
        self.enter(weather)
        sensors: list[Sensor[Any]] = [MillSettings(driver="simulator").build(None)]
        sensors += [self._card.sensor] if self._card else []
        self._agent = Agent(config.site, station.name, sensors, now)

    def enter(self, weather: Weather) -> None:
        self._weather, self._card = weather, None
        if (antenna := _SOUND_CARDS.get(self._station.name)) is not None:
            place = self._station.place
            self._card = SimulatedSoundCard(weather, place, self._folder, antenna=antenna)

    def step(self, now: Instant) -> list[SiteInput]:
        """The mill runs at its full rate only around flashes, which keeps the demo quick."""
        start_s, end_s = now.mono_s - TICK_S, now.mono_s
        flashes = self._weather.strikes.between(start_s - _AROUND_FLASH_S, end_s + _AROUND_FLASH_S)
        span_s = _FAST_S if len(flashes) else TICK_S
        time_s = np.linspace(start_s + span_s, end_s, round(TICK_S / span_s))
        field = self._mill.read(self._weather, time_s, self._rng)
        sampled = [Sampled("mill", simulated_samples(time_s, field, span_s))]
        if self._card:
            sampled.append(Sampled(self._card.sensor.name, self._card.samples(start_s, end_s)))
        messages: list[SiteInput] = [*self._agent.step(sampled, now)]
        return [*messages, self._agent.health(now)] if end_s % 60 == 0 else messages


def storms(config: HubConfig, start_s: float, count: int | None) -> Iterator[Tick]:
    """The same agents see one storm after another."""
    stations: list[SimulatedStation] = []
    for began_s in itertools.islice(itertools.count(start_s, DURATION_S), count):
        weather = demo_storm(ORIGIN, began_s)
        forecasts = StormForecasts(config, weather, began_s)
        for station in stations:
            station.enter(weather)
        stations = stations or [
            SimulatedStation(config, at, weather, Instant(start_s, start_s))
            for at in config.stations
        ]
        for now_s in (began_s + np.arange(TICK_S, DURATION_S + 1, TICK_S)).tolist():
            span = now_s - TICK_S, now_s
            inputs = [item for at in stations for item in at.step(Instant(now_s, now_s))]
            inputs += strike_reports(FEED, weather.strikes.between(*span), [span])
            yield now_s, inputs + forecasts.step(now_s)
