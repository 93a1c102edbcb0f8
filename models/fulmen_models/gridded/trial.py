"""A gridded forecast with a newly trained network against the one in use, at a site's points."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fulmen_models.entries import GriddedEntry
from fulmen_models.gridded.dots import RADIUS_KM
from fulmen_models.gridded.forecast import Forecast
from fulmen_models.gridded.scene import Scene, grid_around
from fulmen_models.gridded.schedule import HOUR_S, issue_times
from fulmen_models.readers.frames import Frame
from fulmen_models.readers.kinds import expand
from fulmen_models.readers.recordings import on_grid
from fulmen_models.readers.strikes import refuse_swapped
from fulmen_models.readers.times import DAY_S
from fulmen_models.readers.weather import read_frames
from fulmen_models.registry import of_kind
from fulmen_models.scoring.comparison import Trial
from fulmen_models.signals.strike_times import near_s
from fulmen_models.trainer.challenge import Challenger, Contest
from fulmen_models.trainer.files import covered_strikes, read_points

SceneForecaster = Callable[[Scene], Forecast]


def trial_at_points(
    new: Challenger,
    forecaster_with: Callable[[Mapping[str, Path]], SceneForecaster],
    horizons_s: Sequence[float],
) -> Contest:
    """Scores the time up to each horizon from the one before it.

    `forecaster_with` makes the forecast from a site's own model folders, by name.
    """
    files = new.files
    places = read_points(files)
    strikes, covered = covered_strikes(replace(files, strikes=files.strikes or files.paths))
    refuse_swapped(strikes, places)
    grid, by_kind = grid_around(places), defaultdict[str, list[Frame]](list)
    for path in expand(files.paths) if files.strikes else ():
        for frame in read_frames(path, files.options):
            by_kind[frame.kind].append(frame)
    frames = {kind: on_grid(found, grid) for kind, found in by_kind.items()}
    in_use = {name: at for name in of_kind(GriddedEntry) if (at := new.store.current(name))}
    sides = [forecaster_with(own) for own in (in_use | {new.name: new.folder}, in_use)]
    edges_s = np.array([0, *horizons_s])
    lat, lon = np.transpose([(at.lat, at.lon) for at in places])
    strike_s = [near_s(strikes, at, RADIUS_KM) for at in places]
    rows = [np.empty((0, 4))]
    times_s = issue_times(covered, edges_s[1], HOUR_S, edges_s[-1])
    for now_s in times_s[times_s > new.since_s].tolist():
        made = [forecast(Scene(grid, now_s, strikes, frames)) for forecast in sides]
        values = [one.at(lat, lon)[np.isin(one.horizons_s, edges_s)] for one in made]
        struck = np.diff([np.searchsorted(near, now_s + edges_s) for near in strike_s]).T > 0
        day = np.full(struck.shape, now_s // DAY_S)
        rows.append(np.stack([*values, struck, day], axis=-1).reshape(-1, 4))
    table = np.vstack(rows)
    mine, theirs, truth, day = table[np.isfinite(table).all(axis=1)].T
    return Contest(Trial(mine, theirs, truth, day.astype(np.int64)), "the forecast in use")
