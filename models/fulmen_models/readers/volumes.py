"""Polar radar volumes through xradar, reduced to the strongest echo above each place."""

import io
import warnings
from typing import Any

import numpy as np
import xradar

from fulmen_core.geometry import EARTH_RADIUS_KM, Floats, Place
from fulmen_models.readers import meshes
from fulmen_models.readers.document import Document
from fulmen_models.readers.frames import NO_ECHO_DBZ, Frame, Image
from fulmen_models.readers.netcdf import check_size

_REFLECTIVITY = ("DBZH", "DBZ", "reflectivity", "DBZHC", "REF", "TH", "DBTH")
_RAYS = 720
_GROUND_KM = np.arange(0.25, 460, 0.5)
# Standard refraction bends a beam as if the Earth were this large.
_EFFECTIVE_RADIUS_KM = EARTH_RADIUS_KM * 4 / 3
_NEXRAD_BELOW_THRESHOLD, _NEXRAD_RANGE_FOLDED = 0, 1
_NEXRAD_END_OF_VOLUME = 4


def volume_frame(document: Document, format: str) -> Frame:
    """The frame has the time of the last ray, when the volume became complete."""
    with warnings.catch_warnings(action="ignore"), _open(document, format) as tree:
        site = Place(float(tree["latitude"]), float(tree["longitude"]))
        dbz = np.full((_RAYS, len(_GROUND_KM)), np.nan, dtype=np.float32)
        ends = []
        for sweep in tree.children.values():
            name = next((name for name in _REFLECTIVITY if name in sweep.data_vars), None)
            if name and sweep[name].dims == ("azimuth", "range"):
                check_size(document, sweep[name].shape)
                dbz = np.fmax(dbz, _on_ground(sweep, _decoded(sweep[name], format)))
                ends.append(sweep["time"].max().to_numpy())
    if not ends:
        raise document.error(f"no sweep in azimuth holds any of {', '.join(_REFLECTIVITY)}")
    time_s = float(max(ends).astype("datetime64[s]").astype(int))
    # Level II files from before 2008 leave the site's position at zero.
    mesh = meshes.polar(site, _RAYS, _GROUND_KM) if site != Place(0, 0) else None
    return Frame("radar", format, document.name, time_s, {"dbz": dbz}, mesh)


def _open(document: Document, format: str) -> Any:
    if format == "ODIM volume":
        return xradar.io.open_odim_datatree(io.BytesIO(document.data), mask_and_scale=False)
    if format == "CfRadial":
        return xradar.io.open_cfradial1_datatree(document.data, mask_and_scale=False)
    # xradar reads what there is of a cut file without complaint.
    with xradar.io.backends.nexrad_level2.NEXRADLevel2File(document.data) as file:
        last_ray = file.msg_31_header[-1][-1]
    if last_ray["radial_status"] != _NEXRAD_END_OF_VOLUME:
        raise document.error("cut short: the last ray does not end the volume")
    return xradar.io.open_nexradlevel2_datatree(document.data, mask_and_scale=False)


def _decoded(variable: Any, format: str) -> Image:
    """A gate that the beam passed without an echo is no echo, and is not missing."""
    raw, attributes = variable.to_numpy(), variable.attrs
    dbz = raw * attributes.get("scale_factor", 1.0) + attributes.get("add_offset", 0.0)
    missing = attributes.get("_FillValue")
    if format == "NEXRAD Level II":
        missing, clear = _NEXRAD_RANGE_FOLDED, raw == _NEXRAD_BELOW_THRESHOLD
    elif format == "ODIM volume":
        clear = raw == attributes.get("_Undetect")
    else:
        clear = (raw == missing) | np.isnan(dbz)
    dbz = np.where(raw == missing, np.nan, np.maximum(dbz, NO_ECHO_DBZ))
    return np.where(clear, NO_ECHO_DBZ, dbz).astype(np.float32)


def _on_ground(sweep: Any, dbz: Image) -> Image:
    azimuth = sweep["azimuth"].to_numpy()
    apart = np.abs(((np.arange(_RAYS)[:, None] + 0.5) * 360 / _RAYS - azimuth + 180) % 360 - 180)
    beam_deg = max(float(np.median(np.diff(np.sort(azimuth)))), 0.5)
    ground_km = _ground_km(sweep["range"].to_numpy() / 1000, float(sweep["sweep_fixed_angle"]))
    gate = meshes.along(ground_km, _GROUND_KM)
    seen = (apart.min(axis=1) <= beam_deg)[:, None] & (gate >= 0)
    return np.where(seen, dbz[apart.argmin(axis=1)][:, gate], np.nan)


def _ground_km(slant_km: Floats, elevation_deg: float) -> Floats:
    angle = np.radians(elevation_deg)
    arc = np.arctan2(slant_km * np.cos(angle), _EFFECTIVE_RADIUS_KM + slant_km * np.sin(angle))
    return np.asarray(_EFFECTIVE_RADIUS_KM * arc)
