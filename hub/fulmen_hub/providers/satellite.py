"""What a satellite's file of flashes vouches for."""

import functools
import math
import threading
from collections import deque

import numpy as np

from fulmen_core.area import Area
from fulmen_core.geometry import EARTH_RADIUS_KM, Place, great_circle_km
from fulmen_hub.providers.contract import Lightning
from fulmen_models.readers.document import Document
from fulmen_models.readers.formats import flashes_in
from fulmen_models.readers.records import FlashFile
from fulmen_models.readers.strikes import NO_FLASHES

# The Earth is never this long without a flash in a satellite's view, unless that is blind.
QUIET_S = 120.0
# Satellites drift, and those that served one place in turn stood a little apart.
_DRIFT_DEG = 0.5
# Sites' feeds, and downloads of the past, run on several threads. The netCDF library allows one.
_ONE_READER = threading.Lock()


def sees(nadir: Place, area: Area, view_deg: float) -> bool:
    arc = great_circle_km(nadir.lat, nadir.lon, *area.outline()) / EARTH_RADIUS_KM
    return bool(np.degrees(arc).max() <= view_deg)


def flash_file(document: Document) -> FlashFile:
    if not (file := flashes_in(document)):
        raise document.error(NO_FLASHES)
    return file


def downloaded_flashes(name: str, body: bytes) -> FlashFile:
    """The first of a hub's sites to get a file decodes it for the others too."""
    with _ONE_READER:
        return _decoded(name, body)


@functools.lru_cache(maxsize=8)
def _decoded(name: str, body: bytes) -> FlashFile:
    return flash_file(Document.of(name, body))


class SatelliteFiles:
    """One feed's files. Each covers its own period, so one that is missing is a gap."""

    def __init__(self, area: Area) -> None:
        self._area = area
        self._flashed_s: deque[float] = deque(maxlen=200)

    def lightning(self, name: str, file: FlashFile, view_deg: float) -> Lightning:
        cause = file.problem or file.doubt
        if not math.isfinite(file.end_s):
            cause = cause or "it does not state the period that it covers"
            return Lightning(file.strikes, problem=f"{name}: {cause}")
        if not sees(file.nadir, self._area, view_deg + _DRIFT_DEG):
            cause = "its satellite does not see all of the feed's area"
        elif len(file.strikes):
            self._flashed_s.append(file.end_s)
        elif all(abs(file.end_s - at_s) > QUIET_S for at_s in list(self._flashed_s)):
            cause = "no flash in the satellite's whole view for minutes: it may be blind"
        return Lightning(file.strikes, [(file.start_s, file.end_s)], cause and f"{name}: {cause}")
