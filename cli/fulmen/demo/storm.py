"""One storm, as the airfield's agents and its strike feed report it."""

from collections.abc import Iterator

import numpy as np

from fulmen.demo.site import FEED, ORIGIN
from fulmen.rig.drivers import simulated_samples
from fulmen.rig.playback import Tick, strike_reports
from fulmen_core.clock import Instant
from fulmen_edge.agent import Agent, Sampled
from fulmen_edge.mill import MillSettings
from fulmen_hub.config import HubConfig, Station
from fulmen_hub.inputs import SiteInput
from fulmen_models.simulator.mills import Mill
from fulmen_models.simulator.scenarios import demo_storm
from fulmen_models.simulator.weather import Weather

TICK_S = 10.0
DURATION_S = 140 * 60.0
_FAST_S = 0.1
_AROUND_FLASH_S = 3.0


class SimulatedStation:
    def __init__(self, site: str, station: Station, now: Instant) -> None:
        self._mill = Mill(station.place, resolution_v_per_m=1.0)
        self._rng = np.random.default_rng(list(station.name.encode()))
        sensors = [MillSettings(driver="simulator").build(None)]
        self._agent = Agent(site, station.name, sensors, now)

    def step(self, weather: Weather, now: Instant) -> list[SiteInput]:
        """The mill runs at its full rate only around flashes, which keeps the demo quick."""
        start_s = now.mono_s - TICK_S
        flashing = len(
            weather.strikes.between(start_s - _AROUND_FLASH_S, now.mono_s + _AROUND_FLASH_S)
        )
        span_s = _FAST_S if flashing else TICK_S
        time_s = np.linspace(start_s + span_s, now.mono_s, round(TICK_S / span_s))
        samples = simulated_samples(time_s, self._mill.read(weather, time_s, self._rng), span_s)
        messages: list[SiteInput] = [*self._agent.step([Sampled("mill", samples)], now)]
        return [*messages, self._agent.health(now)] if now.mono_s % 60 == 0 else messages


class Storms:
    """The same agents see one storm after another."""

    def __init__(self, config: HubConfig, start_s: float) -> None:
        self.now_s = start_s
        now = Instant(start_s, start_s)
        self._stations = [SimulatedStation(config.site, at, now) for at in config.stations]

    def next(self) -> Iterator[Tick]:
        weather = demo_storm(ORIGIN, self.now_s)
        for _ in range(round(DURATION_S / TICK_S)):
            span = self.now_s, self.now_s + TICK_S
            self.now_s += TICK_S
            now = Instant(self.now_s, self.now_s)
            inputs = [item for station in self._stations for item in station.step(weather, now)]
            yield self.now_s, inputs + strike_reports(FEED, weather.strikes.between(*span), [span])
