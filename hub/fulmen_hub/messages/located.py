"""Where flashes and charged clouds were found."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fulmen_core.geometry import Floats, Place, Plane


@dataclass(frozen=True, slots=True)
class Ellipse:
    """An error ellipse that contains the true place nine times in ten.

    The lengths are semi-axes, and the bearing is the major axis's, from north.
    """

    major_km: float
    minor_km: float
    bearing_deg: float


@dataclass(frozen=True, slots=True)
class Fix:
    """A flash's position. If found from field steps, it is under a charge at `height_km`."""

    place: Place
    ellipse: Ellipse
    height_km: float | None = None
    charge_c: float | None = None


@dataclass(frozen=True, slots=True)
class Flash:
    """A flash. It comes again, with the same `at_s`, as more stations report it.

    It has no `fix` at a site with too few stations to locate it.
    """

    at_s: float
    sources: tuple[str, ...]
    fix: Fix | None


@dataclass(frozen=True, slots=True)
class Motion:
    speed_km_per_h: float
    heading_deg: float
    """Where it is going, clockwise from north."""


@dataclass(frozen=True, slots=True)
class Threat:
    """`outline` is a closed ring of (lat, lon). `motion` is None for the first two minutes."""

    outline: tuple[tuple[float, float], ...]
    centre: Place
    peak_v_per_m: float
    area_km2: float
    motion: Motion | None


FieldGrid = NDArray[np.float32]


@dataclass(frozen=True)
class FieldMap:
    """Square grids on `plane`, row 0 south, with cell centres at `axis_km` both ways.

    Both are NaN wherever no working mill is within 5 nmi. The uncertainty is one standard error.
    """

    time_s: float
    plane: Plane
    axis_km: Floats
    field_v_per_m: FieldGrid
    uncertainty_v_per_m: FieldGrid
    threats: tuple[Threat, ...]
