"""What `fulmen inspect` shows of each kind of file."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fulmen_core.clock import iso
from fulmen_core.geometry import Floats
from fulmen_core.quality import Quality
from fulmen_edge.quality.stuck import StuckCheck
from fulmen_models.readers import columns
from fulmen_models.readers.document import Document
from fulmen_models.readers.frames import Frame
from fulmen_models.readers.json_table import is_json, json_table, load_json
from fulmen_models.readers.kinds import kind_of
from fulmen_models.readers.meshes import Mesh
from fulmen_models.readers.mills import is_toa5, mills_in
from fulmen_models.readers.numbers import numbers, positions
from fulmen_models.readers.options import ReadOptions
from fulmen_models.readers.places import places_in, station_names
from fulmen_models.readers.records import MillSeries, Strikes
from fulmen_models.readers.strikes import coverage_in, strikes_in
from fulmen_models.readers.table import Table, parse_table
from fulmen_models.readers.times import is_kennedy, times
from fulmen_models.readers.weather import parse_frames

_CHUNK = 100_000
_FORMATS = {"efm": "Boltek log", "ualf": "UALF", "json": "JSON", "csv": "table"}


@dataclass(frozen=True)
class Inspection:
    """`times_s` spans the file's contents; `rows` can be gone through once."""

    kind: str
    format: str
    count: int
    times_s: Sequence[float] | Floats
    header: Sequence[str]
    rows: Iterable[Sequence[Any]]
    details: dict[str, Any] = field(default_factory=dict)

    def summary(self) -> dict[str, Any]:
        timed = len(self.times_s) > 0
        return {
            "kind": self.kind,
            "format": self.format,
            "start": iso(float(np.min(self.times_s))) if timed else None,
            "end": iso(float(np.max(self.times_s))) if timed else None,
            "count": self.count,
            **self.details,
        }


def inspect_document(document: Document, options: ReadOptions) -> Inspection:
    kind = kind_of(document, options)
    if kind == "sound":
        return _sound(document)
    if kind == "arrays":
        return _glm(document) or _frames(parse_frames(document, options))
    readers: dict[str, Callable[[Table], Inspection]] = {
        "mills": _mills,
        "strikes": lambda table: _strikes(strikes_in(table), _format(table)),
        "stations": _stations,
        "coverage": _coverage,
        "weather": _reports,
    }
    if is_json(document):
        return readers[kind](json_table(document, load_json(document), options))
    return readers[kind](parse_table(document, options))


def _format(table: Table) -> str:
    if is_kennedy(table):
        return "Kennedy export"
    return "TOA5" if is_toa5(table) else _FORMATS[table.layout.format]


def _in_chunks(time_s: Floats, *others: np.ndarray) -> Iterator[Sequence[Any]]:
    for start in range(0, len(time_s), _CHUNK):
        part = slice(start, start + _CHUNK)
        stamps = np.rint(time_s[part] * 1000).astype("datetime64[ms]")
        texts = [text.removesuffix(".000") + "Z" for text in stamps.astype(str).tolist()]
        yield from zip(texts, *(column[part].tolist() for column in others), strict=True)


def _mills(table: Table) -> Inspection:
    mills = mills_in(table)
    counts = [len(series.time_s) for series in mills]
    time_s = np.concatenate([[], *(series.time_s for series in mills)])
    fields = np.concatenate([[], *(series.field_v_per_m for series in mills)])
    quality = np.array([judged for series in mills for judged in _judged(series)], dtype=object)
    names = np.repeat(np.array([series.station for series in mills], dtype=object), counts)
    order = np.argsort(time_s, kind="stable")

    return Inspection(
        "mills",
        _format(table),
        len(time_s),
        time_s,
        ("time", "station", "field_v_per_m", "quality"),
        _in_chunks(time_s[order], names[order], fields[order], quality[order]),
        {
            "stations": [series.station for series in mills],
            "cadence_s": min((series.cadence_s for series in mills), default=None),
            "field_v_per_m": _range(fields),
            "quality": dict(Counter(quality)),
        },
    )


def _judged(series: MillSeries) -> Iterator[Quality]:
    check, members = StuckCheck(), {str(quality): quality for quality in Quality}
    for start in range(0, len(series.time_s), _CHUNK):
        part = slice(start, start + _CHUNK)
        stated = map(members.__getitem__, series.quality[part].tolist())
        yield from map(
            check.judge, series.time_s[part].tolist(), series.field_v_per_m[part].tolist(), stated
        )


def _range(values: np.ndarray) -> list[float] | None:
    values = values[np.isfinite(values)]
    return [round(float(end), 4) for end in (values.min(), values.max())] if len(values) else None


def _strikes(strikes: Strikes, format: str) -> Inspection:
    in_cloud = strikes.in_cloud.astype(int)
    return Inspection(
        "strikes",
        format,
        len(strikes),
        strikes.time_s,
        ("time", "lat", "lon", "in_cloud", "uncertainty_km"),
        _in_chunks(strikes.time_s, strikes.lat, strikes.lon, in_cloud, strikes.uncertainty_km),
        {"lat": _range(strikes.lat), "lon": _range(strikes.lon), "in_cloud": int(in_cloud.sum())},
    )


def _glm(document: Document) -> Inspection | None:
    from fulmen_models.readers.glm import is_glm, parse_whole_glm

    if not is_glm(document):
        return None
    file = parse_whole_glm(document)
    return replace(_strikes(file.strikes, "GOES GLM"), times_s=[file.start_s, file.end_s])


def _stations(table: Table) -> Inspection:
    rows = [(name, place.lat, place.lon) for name, place in places_in(table).items()]
    lat, lon = np.array([row[1:] for row in rows]).T
    details = {"stations": [row[0] for row in rows], "lat": _range(lat), "lon": _range(lon)}
    return Inspection("stations", "table", len(rows), [], ("station", "lat", "lon"), rows, details)


def _coverage(table: Table) -> Inspection:
    spans = coverage_in(table)
    rows = [(iso(start_s), iso(end_s)) for start_s, end_s in spans]
    return Inspection("coverage", "table", len(spans), np.ravel(spans), ("start", "end"), rows)


def _reports(table: Table) -> Inspection:
    time_s = times(table, dates_suffice=True)
    shown: dict[str, np.ndarray] = {}
    if table.find(columns.STATION) is not None:
        shown["station"] = station_names(table).texts
    if table.find(columns.LAT) is not None:
        shown["lat"], shown["lon"] = positions(table)
    found = {columns.key(table.names[i]): i for i in columns.WEATHER.matches(table.names)}
    for name, index in sorted(found.items()):
        words = re.fullmatch(columns.WEATHER_WORDS, name)
        shown[name] = table.cells(index).texts if words else numbers(table, index)
    rows, details = _in_chunks(time_s, *shown.values()), {"columns": list(shown)}
    return Inspection("weather", "table", len(table), time_s, ["time", *shown], rows, details)


def _frames(frames: Iterator[Frame]) -> Inspection:
    times_s, rows = [], []
    for frame in frames:
        times_s.append(frame.time_s)
        for name, values in frame.fields.items():
            low, high = _range(values) or (np.nan, np.nan)
            missing = round(float(np.isnan(values).mean()), 4)
            rows.append((iso(frame.time_s), name, low, high, missing))
    details: dict[str, Any] = {
        name: _range(np.array([row[2:4] for row in rows if row[1] == name]))
        for name in frame.fields
    }
    details["centre"] = None
    if isinstance(frame.mesh, Mesh):
        details["centre"] = [round(frame.mesh.centre.lat, 4), round(frame.mesh.centre.lon, 4)]
        details["pixel_km"] = round(frame.mesh.spacing_km, 2)
    header = ("time", "field", "min", "max", "missing_share")
    return Inspection(frame.kind, frame.format, len(times_s), times_s, header, rows, details)


def _sound(document: Document) -> Inspection:
    import soundfile

    try:
        info = soundfile.info(io.BytesIO(document.data))
    except soundfile.LibsndfileError as error:
        raise document.error(f"not readable as sound: {error.error_string}") from error
    details = {
        "duration_s": round(info.duration, 3),
        "rate_hz": info.samplerate,
        "channels": info.channels,
    }
    rows = [list(details.values())]
    return Inspection("sound", info.format, info.frames, [], list(details), rows, details)
