"""Flashes from the GOES Geostationary Lightning Mapper (level 2, LCFA)."""

from dataclasses import dataclass

import numpy as np

from fulmen_core.geometry import Place
from fulmen_models.data.document import Document
from fulmen_models.data.netcdf import attribute_s, check_size, floats, open_netcdf, posix_s
from fulmen_models.data.records import Strikes

# One pixel below the satellite. GLM sees light on the cloud top, not the point struck.
GLM_UNCERTAINTY_KM = 8.0


@dataclass(frozen=True)
class GlmFile:
    """The flashes of one file, the interval that it covers and the point below the satellite."""

    strikes: Strikes
    start_s: float
    end_s: float
    nadir: Place


def is_glm(document: Document) -> bool:
    if not document.data.startswith(b"\x89HDF"):
        return False
    with open_netcdf(document) as dataset:
        return "flash_lat" in dataset.variables


def parse_glm(document: Document) -> GlmFile:
    """GLM cannot tell ground flashes from others, so none is marked in-cloud."""
    with open_netcdf(document) as dataset:
        if "flash_lat" not in dataset.variables:
            raise document.error("holds no GLM flashes, and is not a table of strikes")
        check_size(document, dataset["flash_lat"].shape)
        time_s = posix_s(dataset["flash_time_offset_of_first_event"])
        lat, lon = (floats(dataset[name][:], float) for name in ("flash_lat", "flash_lon"))
        if not np.isfinite(time_s + lat + lon).all():
            raise document.error("a flash has no time or position")
        count = len(lat)
        flashes = Strikes(
            time_s, lat, lon, np.zeros(count, dtype=bool), np.full(count, GLM_UNCERTAINTY_KM)
        )
        return GlmFile(
            Strikes.merged([flashes]),
            attribute_s(dataset.time_coverage_start),
            attribute_s(dataset.time_coverage_end),
            Place(0.0, float(dataset["nominal_satellite_subpoint_lon"][...])),
        )
