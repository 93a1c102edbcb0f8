"""Testing a station's devices. The agent must be stopped first."""

import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from fulmen.admin.checks.broker import wait
from fulmen.admin.checks.verdicts import Verdict, fail, ok, warn
from fulmen_core.clock import Instant, system_clock
from fulmen_core.errors import InputError
from fulmen_core.messages import Readings
from fulmen_edge.agent import Agent, Found, Sampled
from fulmen_edge.config import Relay
from fulmen_edge.contracts import Condition, SensorSettings
from fulmen_edge.detectors.sound import DEAD_AFTER_S
from fulmen_edge.detectors.threshold import BLOCK_S
from fulmen_edge.drivers import sound_card
from fulmen_edge.drivers.mill import MillSettings
from fulmen_edge.quality.drift import HIGH, LOW
from fulmen_edge.runtime.relays import Relays
from fulmen_edge.runtime.threads import read_sensor

READ_S = 3.0
ENERGISED_S = 2.0
# A device that may be silent for longer than this cannot be judged in a few seconds.
_CHATTY_S = 10.0
_NO_READING = "sends no readings: check its power and cable, and its baud or its logger's clock"


def check_sensor(settings: SensorSettings) -> Verdict:
    """Reads a sensor briefly, through the agent's own driver, quality control and models."""
    subject = f"sensor {settings.name}"
    items: list[Sampled | Found] = []
    # A scratch folder, so that the agent's own bookmarks stay where they are.
    with tempfile.TemporaryDirectory() as scratch:
        try:
            sensor = settings.build(Path(scratch))
        except (InputError, OSError) as error:
            return fail(subject, str(error))
        agent, stop = Agent("check", "check", [sensor], system_clock()), threading.Event()
        reader = threading.Thread(
            target=read_sensor, args=[sensor, system_clock, items.append, stop], daemon=True
        )
        reader.start()
        # A muted microphone shows only after some seconds of silence.
        dead_s = DEAD_AFTER_S if isinstance(settings, sound_card.SoundCardSettings) else 0.0
        enough = dead_s / sound_card.BLOCK_S
        wait(lambda: _samples(items) > enough or any(map(_is_failure, items)), 2 * dead_s)
        time.sleep(READ_S)
        stop.set()
        reader.join(READ_S)
        # Step at a slightly later time, so that a mill's last block is closed.
        now, later_s = system_clock(), 2 * BLOCK_S
        messages = agent.step(list(items), Instant(now.wall_s + later_s, now.mono_s + later_s))
    if agent.faults:
        return fail(subject, "; ".join(dict.fromkeys(agent.faults.values())))
    if isinstance(settings, MillSettings):
        return _judge_mill(settings, [block for block in messages if isinstance(block, Readings)])
    if _samples(items):
        return ok(subject, "works")
    if (sensor.silent_after_s or 0) > _CHATTY_S:
        return warn(
            subject, "opens, but reports too seldom to judge: check it with the agent running"
        )
    return fail(subject, "sends no readings: check its power and cable")


def _samples(items: list[Sampled | Found]) -> int:
    return sum(len(item.samples) for item in items if isinstance(item, Sampled))


def _is_failure(item: Sampled | Found) -> bool:
    return isinstance(item, Found) and item.findings != [Condition("device", None)]


def _judge_mill(mill: MillSettings, blocks: list[Readings]) -> Verdict:
    subject = f"sensor {mill.name}"
    fresh = [block.mean_v_per_m for block in blocks if block.age_s <= mill.silent_after_s]
    if not (means := [mean for mean in fresh if mean is not None]):
        return fail(subject, _NO_READING)
    field = fmean(means)
    if LOW <= field / mill.fair_weather_v_per_m <= HIGH:
        return ok(subject, f"reads {field:+.0f} V/m")
    return warn(
        subject,
        f"reads {field:+.0f} V/m, where fair weather gives {mill.fair_weather_v_per_m:+.0f}:"
        " if the sky is clear, run fulmen calibrate",
    )


def check_relays(relays: list[Relay]) -> Iterator[Verdict]:
    for relay in relays:
        driver, stop = Relays([relay]), threading.Event()
        thread = threading.Thread(target=driver.run, args=[stop])
        driver.vouch({relay.name: True})
        thread.start()
        try:
            time.sleep(ENERGISED_S)
            energised = driver.energised[relay.name]
        finally:
            stop.set()
            thread.join()
        if energised:
            text = f"GPIO {relay.pin} was on for {ENERGISED_S:g} s: did the relay pull in and drop?"
            yield ok(f"relay {relay.name}", text)
        else:
            yield fail(f"relay {relay.name}", driver.problem or f"GPIO {relay.pin} did not switch")
