"""NOAA's MRMS radar mosaics in GRIB2."""

import io
from collections.abc import Sequence
from datetime import UTC, datetime

import eccodes
import numpy as np
import PIL.Image

from fulmen_models.readers import meshes
from fulmen_models.readers.cuts import Cut, Near, cut
from fulmen_models.readers.document import Document
from fulmen_models.readers.frames import NO_ECHO_DBZ, Frame, Image, dbz_of_rain
from fulmen_models.readers.grib_messages import message_values
from fulmen_models.readers.netcdf import check_size

MRMS_DISCIPLINE = 209
# Discipline, category and number in NOAA's table of MRMS products.
_PRECIP_RATE, _AT_MINUS_10_C = (209, 6, 1), (209, 3, 54)
_PRODUCTS = {
    (209, 10, 0): "MergedReflectivityQCComposite",
    (209, 3, 57): "ReflectivityAtLowestAltitude",
    (209, 8, 8): "SeamlessHSR",
    _PRECIP_RATE: "PrecipRate",
    _AT_MINUS_10_C: "Reflectivity_-10C",
}
# NOAA's table calls -99 "missing", but the mosaics use it wherever a radar saw no echo.
_NO_COVERAGE_DBZ = -999
_BAND_ROWS = 128


def mrms_frames(document: Document, message: eccodes.Message, near: Near) -> list[Frame]:
    product = (message["discipline"], message["parameterCategory"], message["parameterNumber"])
    if product not in _PRODUCTS or message["gridType"] != "regular_ll":
        raise document.error(f"not one of the MRMS products {', '.join(_PRODUCTS.values())}")
    shape = message["Nj"], message["Ni"]
    check_size(document, shape)
    lat, lon = (
        np.linspace(
            message[f"{axis}OfFirstGridPointInDegrees"],
            message[f"{axis}OfLastGridPointInDegrees"],
            count,
        )
        for axis, count in zip(("latitude", "longitude"), shape, strict=True)
    )
    mesh = meshes.geographic(lat, lon)
    cuts = [cut(mesh, grid) for grid in near]
    day = datetime(message["year"], message["month"], message["day"], tzinfo=UTC)
    time_s = day.timestamp() + message["hour"] * 3600 + message["minute"] * 60 + message["second"]
    name, rain = f"MRMS {_PRODUCTS[product]}", product == _PRECIP_RATE
    field = "minus10c_dbz" if product == _AT_MINUS_10_C else "dbz"
    return [
        Frame("radar", name, document.name, time_s, {field: dbz}, one.mesh)
        for one, dbz in zip(cuts, _echoes(document, message, cuts, rain), strict=True)
    ]


def _echoes(
    document: Document, message: eccodes.Message, cuts: Sequence[Cut], rain: bool
) -> list[Image]:
    """NOAA packs a mosaic as a PNG. ecCodes would turn all 24 million pixels into doubles."""
    as_png = message["packingType"] == "grid_png" and message["bitsPerValue"] in (8, 16)
    if not as_png or message["bitmapPresent"]:
        whole = message_values(message)
        return [_dbz(whole[one.rows, one.columns], rain) for one in cuts]
    step, tens = 2.0 ** message["binaryScaleFactor"], 10.0 ** message["decimalScaleFactor"]
    codes = np.arange(2 ** message["bitsPerValue"], dtype=np.float32)
    dbz_of_code = _dbz((message["referenceValue"] + step * codes) / tens, rain)
    png = io.BytesIO(message.get_buffer()[message["offsetBeforeData"] :])
    with PIL.Image.open(png, formats=["PNG"]) as image:
        if image.size != (message["Ni"], message["Nj"]):
            raise document.error("its picture is not of the size that its grid states")
        return [_looked_up(image, one, dbz_of_code) for one in cuts]


def _looked_up(image: PIL.Image.Image, part: Cut, dbz_of_code: Image) -> Image:
    """In bands, as each copy of a continent's pixels would take 100 MB."""
    rows, columns = part.rows, part.columns
    dbz = np.empty((rows.stop - rows.start, columns.stop - columns.start), np.float32)
    for top in range(rows.start, rows.stop, _BAND_ROWS):
        band = image.crop((columns.start, top, columns.stop, min(top + _BAND_ROWS, rows.stop)))
        dbz[top - rows.start :][:_BAND_ROWS] = dbz_of_code[np.asarray(band)]
    return dbz


def _dbz(values: Image, rain: bool) -> Image:
    missing = ~(values >= 0 if rain else values > _NO_COVERAGE_DBZ)
    echo = values > 0
    dbz = np.full(values.shape, NO_ECHO_DBZ, dtype=np.float32)
    dbz[echo] = dbz_of_rain(values[echo]) if rain else values[echo]
    dbz[missing] = np.nan
    return dbz
