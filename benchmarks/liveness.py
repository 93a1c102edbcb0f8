"""What the check for a dead mill costs real mills, and the zones that they cover.

Each record goes through the agent's quality control with and without the check. A zone is clear
after 30 min in which a mill in reach covered each minute, and none reached 1 kV/m.
"""

import logging
from collections import Counter, defaultdict
from unittest.mock import patch

import numpy as np
from reference_data import DATA
from reference_mills import CALIBRATION_FAULT, KENNEDY

from fulmen.evaluation.playback import samples_of
from fulmen_core.geometry import great_circle_km
from fulmen_core.quality import Quality
from fulmen_core.units import MILL_REACH_KM
from fulmen_edge.drivers.mill import MillSettings
from fulmen_edge.quality.liveness import STORM_V_PER_M, LivenessCheck
from fulmen_models.readers.kinds import expand
from fulmen_models.readers.mills import read_all_mills, read_mills
from fulmen_models.readers.options import DEFAULTS
from fulmen_models.readers.places import read_places

DWELL_MINUTES = 30


def minutes_of(mill, fair_weather):
    """Those in which it covered throughout, and those in which it read a storm."""
    sensor = MillSettings(driver="recording", fair_weather=f"{fair_weather} V/m").build(None)
    heard, doubted, stormy = set(), set(), set()
    for sample in sensor.prepare(samples_of(mill, slice(None))):
        heard.add(minute := int(sample.mono_s // 60))
        if sample.doubt or sample.quality in (Quality.STUCK, Quality.FAULT):
            doubted.add(minute)
        if abs(sample.field_v_per_m) >= STORM_V_PER_M:
            stormy.add(minute)
    return heard - doubted, stormy


def clear_minutes(mills):
    covered, stormy = (set().union(*minutes) for minutes in zip(*mills, strict=True))
    calm, run = covered - stormy, {}
    for minute in sorted(calm):
        run[minute] = run.get(minute - 1, 0) + 1
    return sum(length >= DWELL_MINUTES for length in run.values())


def tally(totals, mills, fair_weather=130, places=None):
    with patch.object(LivenessCheck, "doubt", lambda *_: None):
        without = {mill.station: minutes_of(mill, fair_weather) for mill in mills}
    checked = {mill.station: minutes_of(mill, fair_weather) for mill in mills}
    for side, minutes in (("without", without), ("with", checked)):
        for name, own in minutes.items():
            totals["minutes covered", side] += len(own[0])
            totals["minutes clear, one mill to a zone", side] += clear_minutes([own])
            if places:
                here = places[name]
                near = [
                    minutes[other]
                    for other in minutes
                    if great_circle_km(here.lat, here.lon, places[other].lat, places[other].lon)
                    <= MILL_REACH_KM
                ]
                totals["minutes clear, with neighbours", side] += clear_minutes(near)


def main():
    totals, places = defaultdict(Counter), read_places(KENNEDY / "stations.csv")
    for window in sorted(KENNEDY.glob("2*")):
        if window.name < CALIBRATION_FAULT:
            mills = read_all_mills(expand([window], "mills", DEFAULTS), DEFAULTS)
            stormy = any(np.any(np.abs(mill.field_v_per_m) >= STORM_V_PER_M) for mill in mills)
            tally(totals[f"Kennedy, {'stormy' if stormy else 'calm'}"], mills, places=places)
    for day in ("10042016", "01102019", "03182019"):
        tally(totals["INAOE"], read_mills(DATA / f"mills/inaoe/INAOE parque-{day}.efm"))
    magdeburg = read_mills(DATA / "mills/magdeburg/CR1000_Tab60sec.dat")
    tally(totals["Magdeburg, fair_weather at its median of 62 V/m"], magdeburg, 62)
    tally(totals["Magdeburg, fair_weather left at 130 V/m"], magdeburg)
    for name, total in totals.items():
        for (what, side), before in total.items():
            if side == "without":
                lost = before - total[what, "with"]
                print(f"{name}: {lost:,} of {before:,} {what} are lost ({lost / before:.2%})")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main()
