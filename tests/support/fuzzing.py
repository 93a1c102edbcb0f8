"""Fulmen's own parsers as functions of bytes, each with good inputs for a fuzzer to start from.

A target raises if its parser fails in any way but a clear refusal, or passes on an unsafe value.
"""

import contextlib
import gzip
import json
import math
import tempfile
from pathlib import Path

import numpy as np

from fulmen.api.contents import MillContents, RowContents, StrikeContents, contents_of
from fulmen_core.clock import Instant, iso
from fulmen_core.errors import InputError
from fulmen_core.link import Received
from fulmen_core.parsers import as3935, efm100, ld250, tempest
from fulmen_core.parsers.reports import StrikeAt
from fulmen_core.quality import Quality
from fulmen_core.settings import validate
from fulmen_edge.drivers.toa5 import Toa5Settings
from fulmen_hub.feeds.strikes import StrikeReader
from fulmen_hub.feeds.transport import Arrival
from fulmen_hub.runtime.parse import parse
from fulmen_hub.settings.feeds import StrikeSource
from fulmen_hub.store.batch import Batch
from fulmen_models.readers.document import Document
from fulmen_models.readers.options import DEFAULTS, ReadOptions
from support import cs110
from support.network_files import TEXT_FORMATS, Stroke, kml_of
from support.sites import EPOCH_S, Bench, Mill, at, hub_config, published_report

_CONFIG = hub_config(feed=True)
_FEED = {"name": "net", "area": {**at(0), "radius": "100 km"}, "folder": "."}
_FEEDS = [validate(StrikeSource, _FEED | more, "") for more in ({}, {"complete_through": "until"})]
# A table's last byte picks one of these, if it is their index.
_OPTIONS = [
    ReadOptions(time_zone="America/New_York", date_order="dmy", decimal="comma", missing=-99),
    ReadOptions(columns={"time": "1", "lat": "2", "lon": "3", "type": "4"}, in_cloud="1"),
    ReadOptions(records="data.rows", uncertainty_unit="m", empty="calm", date="2024-06-01"),
]
_TOPICS = ["station/a/readings", "station/a/detections", "station/a/health", "feed/net/strikes"]
_TIME = iso(EPOCH_S - 5)


def lines(data):
    field, quality = efm100.parse(data) or (0.0, Quality.GOOD)
    assert math.isfinite(field) or quality is Quality.FAULT
    registers = data[:5].ljust(5, b"\0")
    for report in (ld250.parse(data), *tempest.parse(data, "ST-1"), as3935.parse(registers)):
        if isinstance(report, StrikeAt):
            assert 0 <= report.range_km < 500 and 0 < report.uncertainty_km < 250


def loggers(data):
    with tempfile.NamedTemporaryFile() as file, contextlib.suppress(InputError):
        file.write(data)
        file.flush()
        settings = Toa5Settings(driver="toa5", path=Path(file.name))
        for sample in next(settings.stream(lambda: Instant(EPOCH_S + 3000, 0), None)):
            assert math.isfinite(sample.field_v_per_m) or sample.quality is Quality.FAULT


def messages(data):
    _step([item for topic in _TOPICS for item in parse(Received(f"fulmen/v1/field/{topic}", data))])


def tables(data):
    options = DEFAULTS
    if data and data[-1] < len(_OPTIONS):
        data, options = data[:-1], _OPTIONS[data[-1]]
    with contextlib.suppress(InputError):
        if (document := Document.of("site.csv", data)).holds_arrays:
            return
        contents = contents_of(document, options)
        if isinstance(contents, RowContents) and contents.kind in ("stations", "zones"):
            _check_places(contents.columns["lat"], contents.columns["lon"])
        if isinstance(contents, StrikeContents):
            _check(contents.strikes)
        for series in contents.mills if isinstance(contents, MillContents) else ():
            assert np.isfinite(series.time_s).all() and (np.diff(series.time_s) >= 0).all()
            assert np.isfinite(series.field_v_per_m[series.quality != Quality.FAULT]).all()


def answers(data):
    if Document("", data).holds_arrays:
        return
    for feed in _FEEDS:
        arrival = Arrival("answer", "1", EPOCH_S, lambda: Document.of("answer", data))
        with contextlib.suppress(InputError):
            found = list(StrikeReader(feed, _CONFIG.zones).take(arrival, EPOCH_S))
            for answer in found:
                _check(answer.strikes)
            if any(len(answer.strikes) or answer.span for answer in found):
                _step(found)


def _check(strikes):
    assert np.isfinite(strikes.time_s).all()
    _check_places(strikes.lat, strikes.lon)
    assert np.isfinite(strikes.uncertainty_km).all() and (strikes.uncertainty_km >= 0).all()


def _check_places(lat, lon):
    assert (abs(lat) <= 90).all() and (abs(lon) <= 180).all()


def _step(inputs):
    """The zone needs its mill and its feed for a whole dwell, so one input can never clear it."""
    bench = Bench(_CONFIG)
    Batch().add(bench.step(*inputs))
    assert bench.level != "clear" and "input" not in bench.site.faults
    assert bench.saved().zones


def _json(*values):
    return [json.dumps(value).encode() for value in values]


def _texts(*texts):
    return [text.encode() for text in texts]


_STRIKE = {"time": _TIME, **at(3)}
_POINT = {"type": "Point", "coordinates": [-80.6, 28.5]}
_STRIKE_FILES = [
    *_texts(
        f"time,lat,lon,type,uncertainty_km\n{_TIME},28.5,-80.6,CG,0.4\n{_TIME},28.6,-80.5,IC,1\n",
        "Date;Time;Latitude;Longitude\n15.01.2027;07:59:55,5;28,5 N;80,6 W\n",
        f'time\tlat\tlon\textent\n{EPOCH_S:.0f}\t28.5\t-80.6\t"((28.5, -80.6), (28.6, -80.6))"\n',
    ),
    *_json(
        {"until": _TIME, "success": True, "total": 2, "next": None, "strikes": [_STRIKE] * 2},
        {"features": [{"geometry": _POINT, "properties": {"time": 1000 * int(EPOCH_S)}}]},
        [_STRIKE | {"type": "IC"}],
    ),
    b"year,doy,hhmm,second,lat,lon\n2027,15,0759,55.5,28.5,-80.6\n",
    gzip.compress(f"time,lat,lon\n{_TIME},28.5,-80.6\n".encode(), mtime=0),
    *(write([Stroke(EPOCH_S - 5, 28.5, -80.6, True)] * 2) for write in TEXT_FORMATS),
]
_LOGGER_FILES = _texts(
    cs110.HEADER + "".join(cs110.row(minute, "mostly failed") for minute in (39, 40)),
    cs110.HEADER + cs110.row(40, "over range on a low supply"),
    '"TOA5","EFM-100"\n"TIMESTAMP","field","status"\n"TS","kV/m",""\n"","Smp","Smp"\n'
    f'"{_TIME[:-1]}",0.12,0\n',
)
_CORNERS = [[-80.6, 28.5], [-80.5, 28.5], [-80.5, 28.6], [-80.6, 28.5]]
_RING = " ".join(f"{lon},{lat}" for lon, lat in _CORNERS)
_ZONE_FILES = [
    *_json({"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [_CORNERS]}}),
    kml_of(
        f"<Placemark><name>a</name><Polygon><outerBoundaryIs><LinearRing><coordinates>{_RING}"
        "</coordinates></LinearRing></outerBoundaryIs></Polygon></Placemark>"
    ),
]
_SENT = [*Mill().read(2, 2000), published_report(EPOCH_S - 9, EPOCH_S, (EPOCH_S - 5, 1))]

TARGETS = {
    lines: [
        efm100.sentence(650),
        b"$WIMLI,12,13,045.0*41\r\n",
        *_json(
            {"type": "evt_strike", "serial_number": "ST-1", "evt": [1, 27, 3848]},
            {"type": "obs_st", "serial_number": "ST-1", "obs": [[0] * 16 + [2.36, 5]]},
            {"type": "device_status", "serial_number": "ST-1", "voltage": 2, "sensor_status": 2},
        ),
    ],
    loggers: _LOGGER_FILES,
    messages: [message.model_dump_json().encode() for message in _SENT],
    tables: [
        *_STRIKE_FILES,
        *_LOGGER_FILES,
        *_ZONE_FILES,
        *_texts(
            "Conventions,G,BADC-CSV,1\nlong_name,1,time,UTC\nlong_name,2,potential gradient,V/m\n"
            "missing_value,2,-999\ndata\n1,2\n2024-06-01 18:00,120\n2024-06-01 18:01,-999\n"
            "end data\n",
            "time;E (V/m);flag\n03.11.2024 00:30;120,5;ok\n03.11.2024 00:31;-99;bad\n\0",
            "2024-06-01T18:00Z 28.5 -80.6 1\n2024-06-01T18:01Z 28.5 -80.6 0\n\1",
            '{"data": {"rows": [{"time": "18:00:01", "lat": 28, "lon": -80, "error": 400}]}}\2',
            "time,station,E (kV/m)\n2024-06-01 18:00+02:00,a,0.1\n2024-06-01 18:01+02:00,a,NAN\n",
            '"TOA5","a","CR1000"\n"TIMESTAMP","E_field","status"\n"TS","V/m",""\n"","Avg","Smp"\n'
            '"2024-06-01 18:00:00",-120,1\n"2024-06-01 18:01:00",-130,3\n',
            "station,lat,lon\na,28°30'00\"N,80°36'00\"W\n",
            "start,end\n6/13/2024 6:00 PM,6/13/2024 7:00 PM\n",
            "station,valid,tmpf,dwpf,relh,alti,wxcodes\nX,2024-06-01 18:00,80,70,71,29.9,TSRA\n",
        ),
    ],
    answers: _STRIKE_FILES,
}
