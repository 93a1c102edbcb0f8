"""Leave-one-mill-out error of the hub's kriging on the Kennedy minutes with a strong field.

The mill that is left out plays no part in fitting the variogram, and no later minute does.
"""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from provenance import measuring
from reference_mills import CALIBRATION_FAULT, KENNEDY

from fulmen_core.geometry import Plane, great_circle_km
from fulmen_hub.decide.locate.kriging import Kriging
from fulmen_models.readers.mills import read_mills
from fulmen_models.readers.places import read_places
from fulmen_models.scoring.intervals import bootstrap
from fulmen_models.scoring.results import Result, write_results

TWIN_OF_MILL_13 = "35"


def errors(window, places):
    """Rows of the errors of kriging, inverse distance squared and the nearest mill."""
    mills = read_mills(window / "FieldMill.csv")
    table = pd.DataFrame({m.station: pd.Series(m.field_v_per_m, m.time_s) for m in mills})
    table = table.drop(columns=TWIN_OF_MILL_13, errors="ignore").sort_index()
    table = table[(table.abs() >= 1000).sum(axis=1) >= 3]
    rows = []
    for mill in table if len(table) else ():
        others = {name: places[name] for name in table if name != mill}
        here, (lat, lon) = places[mill], np.array([(at.lat, at.lon) for at in others.values()]).T
        away_km = pd.Series(great_circle_km(here.lat, here.lon, lat, lon), others)
        kriging = Kriging(Plane(here), others, half_width_km=1.0, cells=3)
        for time_s, minute in table[table[mill].notna()].iterrows():
            rest = minute.drop(mill).dropna()
            guesses = (
                kriging.update(rest.to_dict(), time_s).field_v_per_m[1, 1],
                np.average(rest, weights=away_km[rest.index] ** -2),
                rest[away_km[rest.index].idxmin()],
            )
            rows.append(np.subtract(guesses, minute[mill]))
    return np.reshape(rows, (-1, 3))


def rmse(windows, column):
    return math.sqrt(np.mean(np.concatenate(windows)[:, column] ** 2))


def main():
    measured = measuring(KENNEDY)
    places = read_places(KENNEDY / "stations.csv")
    usable = [w for w in sorted(KENNEDY.glob("20*")) if w.name < CALIBRATION_FAULT]
    windows = [rows for window in usable if len(rows := errors(window, places))]
    ours, inverse, nearest = (bootstrap(windows, lambda w, c=c: rmse(w, c)) for c in range(3))
    print(f"{sum(map(len, windows))} mill-minutes in {len(windows)} windows; RMSE in V/m")
    print(f"kriging {ours:.1f}\ninverse distance {inverse:.0f}\nnearest mill {nearest:.0f}")
    result = Result(
        method="kriging",
        data="Kennedy, minutes with three mills past 1 kV/m",
        simulated=False,
        event="the field at a mill that is left out",
        metric="RMSE (V/m)",
        score=ours,
        baseline="inverse distance squared",
        baseline_score=inverse,
        gain=bootstrap(windows, lambda drawn: rmse(drawn, 0) - rmse(drawn, 1)),
        lower_is_better=True,
        command="python benchmarks/kriging_error.py",
    )
    write_results(Path(__file__).parent / "results" / "kriging_error.json", [result], measured)


if __name__ == "__main__":
    main()
