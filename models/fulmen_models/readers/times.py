"""Instants in a table's cells, as POSIX seconds."""

import datetime
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fulmen_core.errors import argument
from fulmen_core.geometry import Floats
from fulmen_models.readers import columns
from fulmen_models.readers.numbers import numbers
from fulmen_models.readers.options import zone_named
from fulmen_models.readers.table import Cells, Table

DAY_S = 86_400.0
_CLOCK = re.compile(
    r"(?:(?<![\d:])(\d\d?):([0-5]\d)(?::([0-5]\d|60))?|(?<=\d{8})[T_ -]?(\d\d)([0-5]\d)([0-5]\d)?)"
    r"([.,]\d+)?\s*(?:([AP])\.?M\.?)?\s*(Z|UTC|GMT)?\s*(?:([+-])([01]?\d)(?::?([0-5]\d))?)?$",
    re.IGNORECASE,
)
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?|(\d\d)(\d\d))")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_MONTH_NAMED = ("%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y")
_NUMBER = re.compile(r"(\d{5}|\d{9,10}|\d{13}|\d{16}|\d{19})([.,]\d+)?")
_FIRST_DAY = datetime.date(1970, 1, 1)
# Spreadsheets count days; other numbers are POSIX seconds, or thousandths and so on of them.
_SERIAL_OF_1970 = 25_569
PARTS = {
    "year": (1800, 2200),
    "month": (1, 12),
    "day": (1, 31),
    "hour": (0, 24),
    "minute": (0, 59),
    "second": (0, 61),
    "nanosecond": (0, 10**9),
}
_NOT_A_TIME = "is not a date and time; write it like 2024-06-01T14:30:00Z or with an offset"


def times(table: Table, *, dates_suffice: bool = False) -> Floats:
    """Each row's instant, from a time column, a date column, both, or year, month and so on."""
    parts = {name: i for i, text in enumerate(table.names) if (name := columns.key(text)) in PARTS}
    if {"year", "month", "day", "hour"} <= parts.keys() and table.find(columns.TIME) is None:
        return _from_parts(table, parts)
    date_index = table.find(columns.DATE)
    if date_index is not None and table.find(columns.TIME) is None:
        return instants(table, date_index, dates_suffice=dates_suffice)
    return instants(table, table.need(columns.TIME), date_index, dates_suffice=dates_suffice)


def utc_index(times_s: ArrayLike) -> pd.DatetimeIndex:
    """POSIX seconds as aware times. They are rounded to the microsecond, which a float can hold."""
    micros = np.rint(np.asarray(times_s, dtype=float) * 1e6).astype(np.int64)
    return pd.DatetimeIndex(micros.astype("datetime64[us]"), tz="UTC")


def _from_parts(table: Table, parts: dict[str, int]) -> Floats:
    values = {name: numbers(table, index, thousands=False) for name, index in parts.items()}
    for name, value in values.items():
        least, most = PARTS[name]
        table.refuse((value < least) | (value > most), parts[name], f"is not a valid {name}")
    absent = np.isnan(list(values.values())).any(axis=0)
    table.refuse(absent, parts["year"], "does not begin a valid date and time")
    stamps = pd.to_datetime(pd.DataFrame(values), errors="coerce")
    stamp_s = np.asarray((stamps - pd.Timestamp(0)).dt.total_seconds(), dtype=float)
    table.refuse(np.isnan(stamp_s), parts["year"], "does not begin a valid date and time")
    zoneless = np.ones(len(table), dtype=bool)
    return np.asarray(stamp_s - _zone_offsets(table, parts["hour"], stamp_s, zoneless))


def is_kennedy(table: Table) -> bool:
    """The Kennedy Space Center archive writes UTC, month first."""
    return bool({"oneminutemean", "semimajoraxis50ci"} & set(map(columns.key, table.names)))


def instants(
    table: Table, index: int, date_index: int | None = None, *, dates_suffice: bool = False
) -> Floats:
    if not len(table):
        return np.empty(0)
    if table.rows[index].dtype.kind == "M":
        return _from_datetimes(table, index, dates_suffice)
    cells = table.cells(index)
    # Most large files are like this, and pandas reads it five times as fast as what follows.
    if all(text.startswith("20") and text.endswith("Z") for text in cells.distinct):
        stamps = pd.to_datetime(cells.distinct, format="ISO8601", errors="coerce", utc=True)
        if not stamps.hasnans:
            return cells.spread((stamps - pd.Timestamp(0, tz="UTC")).total_seconds())
    dates, clocks, offsets = zip(*map(_split, cells.distinct), strict=True)
    clock_s, offset_s = cells.spread(clocks), cells.spread(offsets)
    if dates_suffice:
        clock_s = np.nan_to_num(clock_s)
    table.refuse(np.isnan(clock_s), index, _NOT_A_TIME)
    own = Cells.of(np.array(dates, dtype=object))
    own = Cells(own.distinct, own.codes[cells.codes])
    if date_index is not None and not all(dates):
        days = table.cells(date_index)
        bare = [_split(text)[0] for text in days.distinct]
        dated = own.spread([bool(text) for text in own.distinct], bool)
        real = own.spread([bool(_day(text, "dmy") or _day(text, "mdy")) for text in own.distinct])
        table.refuse(dated & (real == 0), index, _NOT_A_TIME)
        codes = np.where(dated, len(bare) + own.codes, days.codes)
        used, codes = np.unique(codes, return_inverse=True)
        texts = [*bare, *own.distinct]
        day_s = _days(table, date_index, Cells([texts[code] for code in used], codes))
    elif any(dates):
        day_s = _days(table, index, own)
    else:
        day_s = _days_of_log(table, clock_s)
    stamp_s, zoneless = day_s + clock_s, np.isnan(offset_s)
    if zoneless.any():
        offset_s = np.where(zoneless, _zone_offsets(table, index, stamp_s, zoneless), offset_s)
    return np.asarray(stamp_s - offset_s)


def _from_datetimes(table: Table, index: int, dates_suffice: bool) -> Floats:
    """A DataFrame's column of naive or aware datetimes."""
    stamps = pd.DatetimeIndex(table.rows[index])
    first, last = PARTS["year"]
    table.refuse(~((stamps.year >= first) & (stamps.year <= last)), index, _NOT_A_TIME)
    stamp_s = stamps.as_unit("us").asi8 / 1e6
    if stamps.tz is not None:
        return np.asarray(stamp_s)
    if not dates_suffice and columns.DATE.matches([table.names[index]]):
        table.refuse(not (stamp_s % DAY_S).any(), index, "is a date with no time of day")
    return np.asarray(stamp_s - _zone_offsets(table, index, stamp_s, np.ones(len(table), bool)))


def _split(text: str) -> tuple[str, float, float]:
    """The date as text, the seconds into it and the offset from UTC; NaN for what is absent."""
    if number := _NUMBER.fullmatch(text):
        value, digits = float(text.replace(",", ".")), len(number[1])
        serial = digits == 5
        stamp_s = round((value - _SERIAL_OF_1970) * DAY_S, 3) if serial else value
        days, clock_s = divmod(stamp_s / 10 ** max(digits - 10, 0), DAY_S)
        return str(_FIRST_DAY + datetime.timedelta(days)), clock_s, np.nan if serial else 0.0
    clock = _CLOCK.search(text)
    if not clock:
        return text, np.nan, np.nan
    parts = clock.groups()
    hour_text, minute, second = parts[:3] if parts[0] else parts[3:6]
    fraction, half, utc, sign, zone_hours, zone_minutes = parts[6:]
    hour = int(hour_text)
    if hour > (12 if half else 24) or (fraction and not second):
        return text, np.nan, np.nan
    if half:
        hour = hour % 12 + 12 * (half in "pP")
    offset_s = 0.0 if utc else np.nan
    if sign:
        offset_s = int(sign + "1") * (int(zone_hours) * 3600 + int(zone_minutes or 0) * 60)
    clock_s = hour * 3600 + int(minute) * 60 + float(f"{second or 0}.{(fraction or '.')[1:]}")
    return text[: clock.start()].rstrip("Tt_, "), clock_s, offset_s


def _days(table: Table, index: int, dates: Cells) -> Floats:
    order = _date_order(table, index, dates)
    days = [_day(text, order) for text in dates.distinct]
    day_s = dates.spread([np.nan if day is None else _midnight_s(day) for day in days])
    table.refuse(np.isnan(day_s), index, _NOT_A_TIME)
    return day_s


def _midnight_s(day: datetime.date) -> float:
    return (day - _FIRST_DAY).days * DAY_S


def _date_order(table: Table, index: int, dates: Cells) -> str:
    if table.options.date_order and not is_kennedy(table):
        return table.options.date_order
    # The order that most valid dates show wins, so that one bad row cannot change the others.
    shown = np.array([_order_shown(text) for text in dates.distinct])
    rows = np.bincount(dates.codes, minlength=len(shown))
    if lead := rows[shown == "mdy"].sum() - rows[shown == "dmy"].sum():
        return "mdy" if lead > 0 else "dmy"
    if rows[shown == "dotted"].sum() > rows[shown == "either"].sum():
        return "dmy"
    if not is_kennedy(table):
        table.refuse(
            dates.spread(np.isin(shown, ["either", "dotted"]), bool),
            index,
            "may have the day or the month first;"
            f" give {argument('date_order', 'dmy')} or {argument('date_order', 'mdy')}",
        )
    return "mdy"


def _order_shown(text: str) -> str:
    """`dmy` or `mdy`; `dotted` or `either` if both are possible; "" if the order is no matter."""
    match = _YEAR_LAST.fullmatch(text)
    day_first, month_first = (match and _day(text, order) for order in ("dmy", "mdy"))
    if not match or day_first == month_first:
        return ""
    if day_first and month_first:
        return "dotted" if match[2] == "." else "either"
    return "dmy" if day_first else "mdy"


def _day(text: str, order: str) -> datetime.date | None:
    if first := _YEAR_FIRST.fullmatch(text):
        parts = [part for part in first.groups() if part]
        return _strptime(" ".join([*parts, "1"][:3]), ["%Y %m %d"])
    if last := _YEAR_LAST.fullmatch(text):
        start = "%d %m" if order == "dmy" else "%m %d"
        return _strptime(" ".join(last.group(1, 3, 4)), [f"{start} %Y", f"{start} %y"])
    words = re.findall(r"[a-z]+|\d+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text.lower()))
    ignored = ("mon", "tue", "wed", "thu", "fri", "sat", "sun", "at")
    words = [word[:3] if word.isalpha() else word for word in words]
    return _strptime(" ".join(word for word in words if word not in ignored), _MONTH_NAMED)


def _strptime(text: str, formats: Iterable[str]) -> datetime.date | None:
    for spelling in formats:
        try:
            day = datetime.datetime.strptime(text, spelling).replace(tzinfo=datetime.UTC).date()
        except ValueError:
            continue
        if PARTS["year"][0] <= day.year <= PARTS["year"][1]:
            return day
    return None


def _days_of_log(table: Table, clock_s: Floats) -> Floats:
    """Each row's day, for times with no date. Boltek's logger names its file by MMDDYYYY."""
    named = re.search(r"-(\d{8})[^/\\]*\.efm", table.document.name, re.IGNORECASE)
    day = (named and _strptime(named[1], ["%m%d%Y"])) or table.options.date
    if not day:
        raise table.document.error(
            f"the times have no date; give the first with {argument('date', 'YYYY-MM-DD')}"
        )
    midnights = np.cumsum(np.diff(clock_s, prepend=clock_s[0]) < -DAY_S / 2)
    return np.asarray(_midnight_s(day) + DAY_S * midnights)


def _zone_offsets(table: Table, index: int, local_s: Floats, zoneless: np.ndarray) -> Floats:
    label, time_zone = table.label(index), argument("time_zone")
    if is_kennedy(table) or table.layout.format == "ualf" or re.search("utc|gmt|z$", label):
        return np.zeros(len(local_s))
    if table.options.time_zone is None:
        if re.search(f"local|(time|stamp|date)({columns.LOCAL})$", label):
            table.refuse(zoneless, index, f"is local time; give {time_zone}")
        table.document.note(f"times have no zone and are taken for UTC; {time_zone} says otherwise")
        return np.zeros(len(local_s))
    zone = zone_named(table.options.time_zone)
    minutes, codes = np.unique(local_s // 60 * 60, return_inverse=True)
    naive = pd.to_datetime(minutes, unit="s")
    summer_s, winter_s = (
        (naive - local.tz_convert(None)).total_seconds().to_numpy()[codes]
        for local in (
            naive.tz_localize(zone, ambiguous=np.full(len(naive), summer), nonexistent="NaT")
            for summer in (True, False)
        )
    )
    table.refuse(zoneless & np.isnan(summer_s), index, f"is skipped by the clocks in {zone}")
    twice = zoneless & (summer_s != winter_s)
    # In the hour that comes twice, the rows' order tells which is which.
    unsure = np.zeros(len(local_s), dtype=bool)
    for day in np.unique(local_s[twice] // DAY_S):
        hour = twice & (local_s // DAY_S == day)
        second_pass = np.cumsum(np.diff(local_s[hour], prepend=-np.inf) < 0)
        unsure[hour] = second_pass[-1] != 1
        summer_s[hour] = np.where(second_pass, winter_s[hour], summer_s[hour])
    table.refuse(unsure, index, f"comes twice in {zone}; give {time_zone} as an offset")
    return np.asarray(summer_s)
