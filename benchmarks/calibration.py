"""Fair-weather calibration on the Kennedy mills, whose true factor is 1 before their 2022 fault.

Each mill's record is cut into two-hour logs. The refusal rule was chosen on these same logs.
"""

import contextlib

import numpy as np
from reference_mills import CALIBRATION_FAULT, KENNEDY

from fulmen.admin.calibration import ELECTRIFIED_V_PER_M, FAIR_MINUTES, Minutes, from_fair_weather
from fulmen_core.errors import InputError
from fulmen_core.quality import FAIR_WEATHER_V_PER_M
from fulmen_models.readers.mills import read_mills


def logs(window):
    for mill in read_mills(window / "FieldMill.csv"):
        minutes = Minutes(mill.station, mill.known_s, mill.field_v_per_m)
        minutes = minutes[np.isfinite(minutes.v_per_m)]
        for start in range(0, len(minutes.end_s) - FAIR_MINUTES + 1, FAIR_MINUTES):
            yield minutes[np.arange(start, start + FAIR_MINUTES)]


def gain(log):
    with contextlib.suppress(InputError):
        return from_fair_weather(log, FAIR_WEATHER_V_PER_M).gain
    return np.nan


def main():
    gains = {"healthy, under 1 kV/m": [], "healthy, electrified": [], "after the fault": []}
    for window in sorted(KENNEDY.glob("20*")):
        for log in logs(window):
            electrified = np.abs(log.v_per_m).max() >= ELECTRIFIED_V_PER_M
            kind = 2 if window.name >= CALIBRATION_FAULT else int(electrified)
            list(gains.values())[kind].append(gain(log))
    for kind, found in gains.items():
        given = np.array(found)[np.isfinite(found)]
        low, middle, high = np.percentile(given, [5, 50, 95])
        print(
            f"{kind}: {len(given)} of {len(found)} accepted, {(given < 0).sum()} with the wrong"
            f" sign; factor {middle:.2f} (5% {low:.2f}, 95% {high:.2f})"
        )


if __name__ == "__main__":
    main()
