"""Hourly station weather (Pakdaman, Johari) and daily indices (Moon)."""

import numpy as np

from fulmen_models.survey.features.samples import (
    DAY_S,
    HOUR_S,
    YEAR_S,
    Records,
    Samples,
    cycle,
    month_number,
    rows_at,
    whole_rows,
)

TENDENCY_S = 3 * HOUR_S


def reports(records: Records) -> Samples:
    """Routine reports only: thunder triggers the special ones, which would leak the answer."""
    routine = records.series.columns["routine"] > 0
    time_s = records.series.time_s[routine]
    now = {name: values[routine] for name, values in records.series.columns.items()}
    del now["routine"]
    now["dewpoint_spread_c"] = now["temperature_c"] - now["dewpoint_c"]
    earlier = rows_at(time_s, time_s - TENDENCY_S)
    for name in ("temperature_c", "dewpoint_c", "pressure_hpa"):
        now[f"change_{name}"] = now[name] - np.r_[now[name], np.nan][earlier]
    now |= cycle("day", time_s, DAY_S) | cycle("year", time_s, YEAR_S)
    season = month_number(time_s) % 12 * 8 + (time_s % DAY_S // (3 * HOUR_S)).astype(int)
    return whole_rows(time_s, now, np.where(now["thunder"] > 0, 12 * 8, season))


def indices(records: Records) -> Samples:
    series = records.series
    values = np.column_stack(list(series.columns.values()))
    return whole_rows(series.time_s, series.columns, np.c_[values, -values])
