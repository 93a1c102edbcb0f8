"""Flash-to-bang ranges in simulated storms: python benchmarks/flash_to_bang.py"""

import tempfile
from pathlib import Path

import numpy as np

from fulmen.demo.sensing import SimulatedSoundCard
from fulmen.emulation.drivers import simulated_samples
from fulmen_core.clock import Instant
from fulmen_core.geometry import Place
from fulmen_edge.agent import Agent, Sampled
from fulmen_edge.drivers.mill import MillSettings
from fulmen_models.simulator.mills import SimulatedMill
from fulmen_models.simulator.scenarios import random_weather
from fulmen_models.simulator.sound import AUDIBLE_KM, channel_km

PLACE = Place(0, 0)
STORMS = 8
STEP_S = 2


def ranges(weather, folder, *, antenna):
    """Range, error bar and truth, from a microphone and either an antenna or a mill."""
    card = SimulatedSoundCard(weather, PLACE, folder, antenna=antenna)
    mill = MillSettings(driver="simulator", models=False).build(None)
    flash_s, rng = weather.flashes.time_s, np.random.default_rng(0)
    start_s = round(flash_s[0] - 20)
    sensors = [card.sensor] if antenna else [card.sensor, mill]
    agent = Agent("bench", "mast", sensors, Instant(start_s, start_s))
    for now_s in np.arange(start_s + STEP_S, flash_s[-1] + 70, STEP_S):
        inputs = [Sampled("sound", card.samples(now_s - STEP_S, now_s))]
        if not antenna:
            time_s = now_s - np.arange(0, STEP_S, 0.1)[::-1]
            field = SimulatedMill(PLACE).read(weather, time_s, rng)
            inputs.append(Sampled("mill", simulated_samples(time_s, field, 0.1)))
        for message in agent.step(inputs, Instant(now_s, now_s)):
            if message.kind == "range":
                flash = np.abs(flash_s - message.observed_at.timestamp()).argmin()
                yield message.range_km, message.uncertainty_km, channel_km(weather, PLACE)[flash]


def main(folder):
    storms = [random_weather(PLACE, 0, 60, seed=n, storms=1, reach_km=12) for n in range(STORMS)]
    storms = [storm for storm in storms if len(storm.flashes)]
    audible = sum(np.count_nonzero(channel_km(storm, PLACE) < AUDIBLE_KM) for storm in storms)
    for antenna in (True, False):
        rows = [row for storm in storms for row in ranges(storm, folder, antenna=antenna)]
        range_km, bar_km, true_km = np.transpose(rows)
        error_km = range_km - true_km
        print(
            f"{'antenna' if antenna else 'mill'}: {len(rows)} of {audible} audible flashes ranged;"
            f" median error {np.median(np.abs(error_km)):.2f} km;"
            f" {np.sum(error_km < -bar_km)} too near and {np.sum(error_km > bar_km)} too far"
            " for their error bar"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
