"""A replay as one picture: fields, strikes and levels on a shared time axis."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from fulmen.evaluation.recording import Recording
from fulmen_core.alerts import Level, ZoneEvent
from fulmen_core.errors import InputError
from fulmen_core.geometry import Floats, great_circle_km
from fulmen_core.units import MILL_REACH_KM
from fulmen_models.readers.records import Strikes

COLOURS = {
    Level.CLEAR: "#2e8b57",
    Level.UNKNOWN: "#9aa0a6",
    Level.WATCH: "#f0a818",
    Level.WARNING: "#c62828",
}
_FORMATS = (".png", ".svg", ".pdf")


def check_picture(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path}: a picture's name must end in {', '.join(_FORMATS)}")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")


def draw_timeline(recording: Recording, events: Sequence[ZoneEvent], path: Path) -> None:
    zones = recording.config.zones
    heights = [2.4] * bool(recording.mills) + [1.8] * (recording.strikes is not None)
    heights.append(0.3 + 0.3 * len(zones))
    figure = Figure(figsize=(11, sum(heights) + 1), layout="constrained")
    panels = list(
        figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    )
    if recording.mills:
        _fields(panels[0], recording)
    if recording.strikes is not None:
        _strikes(panels[-2], recording, recording.strikes)
    levels = panels[-1]
    for row, zone in enumerate(zones):
        changes = [event for event in events if event.zone == zone.name]
        edges = _days([*(event.since.timestamp() for event in changes), recording.end_s])
        colours = [COLOURS[event.level] for event in changes]
        levels.barh(row, np.diff(edges), left=edges[:-1], color=colours)
    levels.set_yticks(range(len(zones)), [zone.name for zone in zones])
    levels.invert_yaxis()
    levels.xaxis_date()
    levels.xaxis.set_major_formatter(ConciseDateFormatter(levels.xaxis.get_major_locator()))
    levels.set(xlim=_days([recording.start_s, recording.end_s + 1]), xlabel="UTC")
    key = [Patch(color=colour, label=level.value) for level, colour in COLOURS.items()]
    figure.legend(handles=key, loc="outside upper right", ncols=len(key), frameon=False)
    figure.savefig(path, dpi=110)


def _days(time_s: ArrayLike) -> Floats:
    return np.asarray(np.divide(time_s, 86_400))


def _fields(axes: Axes, recording: Recording) -> None:
    zones, places = recording.config.zones, recording.config.mills
    for mill in recording.mills:
        near = any(zone.distance_km(places[mill.station]) <= MILL_REACH_KM for zone in zones)
        colour = "#1f4e8c99" if near else "#cccccc"
        axes.plot(
            _days(mill.known_s),
            mill.field_v_per_m / 1000,
            linewidth=0.7,
            color=colour,
            zorder=1 + near,
        )
    for sign in (-1, 1):
        limit = sign * zones[0].warning_field_v_per_m / 1000
        axes.axhline(limit, color=COLOURS[Level.WARNING], linestyle=":")
    axes.set_ylabel("Field, kV/m\n(blue: within 5 nmi)")


def _strikes(axes: Axes, recording: Recording, strikes: Strikes) -> None:
    zones = recording.config.zones
    away_km = np.min(
        [strikes.nearest_km(partial(great_circle_km, z.centre.lat, z.centre.lon)) for z in zones],
        axis=0,
    )
    axes.scatter(_days(strikes.time_s), away_km, s=6, color="#222222")
    axes.axhline(zones[0].warning_radius_km, color=COLOURS[Level.WARNING], linestyle=":")
    axes.axhline(zones[0].watch_radius_km, color=COLOURS[Level.WATCH], linestyle=":")
    axes.set(ylim=(0, 2.5 * zones[0].watch_radius_km), ylabel="Strikes, km from\nthe nearest zone")
