"""A site's past on one grid. It stays on disk, and is read a day at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from fulmen_core.area import Area
from fulmen_core.errors import InputError
from fulmen_core.geometry import Floats, Place
from fulmen_core.ranges import Span
from fulmen_models.gridded.dots import RADIUS_KM
from fulmen_models.gridded.scene import MAX_SPAN_KM, Scene, grid_around, is_wide
from fulmen_models.gridded.schedule import HOUR_S, day_of, issue_times
from fulmen_models.gridded.wrf import RunInput, run_input_of
from fulmen_models.readers.archive import (
    WORDS,
    Archive,
    archive_among,
    note_missing_frames,
    overlap,
)
from fulmen_models.readers.archive_files import FrameFile, StrikeFile
from fulmen_models.readers.frames import FrameKind
from fulmen_models.readers.grid import Grid
from fulmen_models.readers.kinds import expand
from fulmen_models.readers.options import ReadOptions
from fulmen_models.readers.recordings import frames_of, on_grid
from fulmen_models.readers.records import Strikes
from fulmen_models.readers.strikes import read_coverage, read_strikes, refuse_swapped
from fulmen_models.readers.weather import read_frames
from fulmen_models.trainer.files import ModelFiles, read_points

# No forecast reads further back than this, or further ahead.
_BACK_S, _AHEAD_S = 6 * HOUR_S, 8 * HOUR_S
# The files of a kind of frame, or under None those that may be of any kind.
WeatherFiles = Mapping[FrameKind | None, Sequence[Path]]


@dataclass(frozen=True)
class History:
    """Strikes reach a hub `delay_s` late. `watched` marks the cells that their source sees."""

    name: str
    grid: Grid
    places: Sequence[Place]
    lightning: StrikeFile
    covered: Sequence[Span]
    frames: Mapping[str, Sequence[FrameFile]]
    delay_s: float = 0.0
    watched: NDArray[np.bool_] | bool = True

    @property
    def run(self) -> RunInput:
        return run_input_of(one for file in self.frames.get("wrf", ()) for one in file.examples())

    def issue_times(self, every_s: float, before_s: float, after_s: float) -> Floats:
        return issue_times(self.covered, every_s, before_s + self.delay_s, after_s + self.delay_s)

    def day_of(self, times_s: Floats) -> NDArray[np.int64]:
        return day_of(times_s, self.grid.plane.origin.lon)

    def days(self, times_s: Floats) -> Iterator[tuple[Floats, Scene]]:
        """Each day's part of the times, which are in order, and a scene that serves all of them."""
        for part_s in np.split(times_s, np.flatnonzero(np.diff(self.day_of(times_s))) + 1):
            if len(part_s):
                period_s = part_s[0] - _BACK_S, part_s[-1] + _AHEAD_S
                frames = {
                    kind: [frame for file in files for frame in file.between(*period_s)]
                    for kind, files in self.frames.items()
                }
                strikes = self.lightning.between(*period_s)
                yield part_s, Scene(self.grid, part_s[0], strikes, frames, self.watched)

    def scenes(self, times_s: Floats) -> Iterator[Scene]:
        """Each holds the strikes that followed too."""
        for part_s, day in self.days(times_s):
            yield from (replace(day, now_s=now_s) for now_s in part_s.tolist())

    def times_where(self, times_s: Floats, holds: Callable[[Scene], bool]) -> Floats:
        return times_s.compress(np.fromiter(map(holds, self.scenes(times_s)), bool, len(times_s)))

    def as_known(self, scene: Scene) -> Scene:
        """With only the strikes that had arrived, moved later by their lag as a hub moves them."""
        assert scene.strikes is not None
        arrived = scene.strikes.between(scene.now_s - _BACK_S, scene.now_s - self.delay_s)
        moved = replace(arrived, time_s=arrived.time_s + self.delay_s)
        return replace(scene, strikes=moved, strike_lag_s=self.delay_s)


def read_history(
    files: ModelFiles, weather: WeatherFiles, grid_over: Callable[[Strikes], Grid] | None = None
) -> History:
    """The grid is a fetched folder's own, or else `grid_over` the strikes, or around the points.

    Other files are read one at a time into temporary databases.
    """
    fetched = archive_among(files.strikes)
    archives = [one for one in (fetched, *map(archive_among, weather.values())) if one]
    places = _places(files, archives) if archives or not grid_over else []
    own = read_coverage(files.coverage, files.options) if files.coverage else None
    source, lightning = fetched.lightning() if fetched else (None, _strike_file(files))
    if not len(outline := lightning.outline()):
        raise InputError(f"{files.strikes[0]}: holds no strikes to learn from or to score by")
    refuse_swapped(outline, places)
    covered = overlap(own, lightning.coverage() if fetched else None)
    covered = [(outline.time_s[0], outline.time_s[-1])] if covered is None else covered
    if archives:
        grid = archives[0].manifest.grid
        if is_wide(grid):
            raise InputError(
                f"{archives[0].folder}: its zones span over {MAX_SPAN_KM:,.0f} km, too far to train"
                " on: fetch for the zones of one region"
            )
    else:
        grid = grid_over(outline) if grid_over else grid_around(places)
    frames = _frame_files(weather, grid, covered, files.options)
    history = History(str(files.strikes[0]), grid, places, lightning, covered, frames)
    if source and source.area:
        seen = source.area.shape.buffer(-RADIUS_KM)
        watched = shapely.contains_xy(seen, *source.area.plane.to_km(*grid.lat_lon))
        return replace(history, delay_s=source.delay_s, watched=watched)
    return history


def _places(files: ModelFiles, archives: Sequence[Archive]) -> list[Place]:
    if archives and files.points is None:
        places = list(archives[0].manifest.places.values())
    else:
        places = read_points(files)
    for archive in archives:
        for at in places:
            point = Area(lat=at.lat, lon=at.lon)
            archive.refuse_elsewhere(f"{at.lat:g}, {at.lon:g}", point, RADIUS_KM)
    return places


def _strike_file(files: ModelFiles) -> StrikeFile:
    file = StrikeFile()
    for path in expand(files.strikes, "strikes", files.options):
        file.add(read_strikes(path, files.options))
    return file


def _frame_files(
    weather: WeatherFiles, grid: Grid, covered: Sequence[Span], options: ReadOptions
) -> dict[str, list[FrameFile]]:
    found: dict[str, list[FrameFile]] = {}
    for kind, paths in weather.items():
        if archive := archive_among(paths):
            kinds: Sequence[FrameKind] = [kind] if kind else ["radar", "wrf"]
            for each in kinds:
                if stored := archive.frames(each, grid):
                    found[each] = stored
                    note_missing_frames(archive, each, covered)
                elif kind:
                    raise InputError(f"{archive.folder}: holds no {WORDS.get(kind, kind)}")
            continue
        frames = (
            frames_of(kind, paths, options)
            if kind
            else (frame for path in expand(paths) for frame in read_frames(path, options))
        )
        for number, frame in enumerate(frames):
            if frame.kind not in found:
                found[frame.kind] = [FrameFile(grid)]
            found[frame.kind][0].add(str(number), on_grid([frame], grid))
    return found
