"""`fulmen.score` and `fulmen.tune`."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, Unpack

import pandas as pd

from fulmen.api.arguments import (
    DurationLike,
    ReadKeywords,
    TimeLike,
    ZonesLike,
    read_options,
    seconds,
    zone_tables,
)
from fulmen.api.boundary import public
from fulmen.api.inputs import DataLike, DataListLike, PathLike, PlacesLike, path_of
from fulmen.api.records import History, history_of, site_records
from fulmen.evaluation.advice import advise
from fulmen.evaluation.card import WARNING, Card
from fulmen.evaluation.sessions import Session
from fulmen.evaluation.summary import Summary, cautions, summarise
from fulmen.evaluation.trace import trace_of
from fulmen.evaluation.tuning import CURRENT, Tuning, candidates, try_settings
from fulmen_core.errors import InputError, argument, note
from fulmen_models.scoring.intervals import Estimate

_SCORE_COLUMNS = ["table", "rule", "zone", "score", "value", "low", "high"]


@public
def score(
    *,
    archive: PathLike | None = None,
    strikes: "DataListLike | None" = None,
    mills: "DataListLike | None" = None,
    radar: "DataListLike | None" = None,
    wrf: "DataListLike | None" = None,
    stations: "PlacesLike | None" = None,
    zones: ZonesLike | None = None,
    start: TimeLike | None = None,
    end: TimeLike | None = None,
    coverage: "DataLike | None" = None,
    config: PathLike | None = None,
    stored: bool = False,
    preset: str | None = None,
    delay: DurationLike | None = None,
    truth: "DataListLike | None" = None,
    truth_coverage: "DataLike | None" = None,
    within: str = "8 km",
    report: PathLike | None = None,
    **options: Unpack[ReadKeywords],
) -> pd.DataFrame:
    """Replays a site's records, and scores its levels against strikes beside two plain rules.

    It takes the arguments of `fulmen.replay`, and these:

    Args:
        delay: As there, but by default the delay of the slowest strike feed in `config`.
        truth: The strikes to score by, best from another network. Default: `strikes`.
        truth_coverage: A table of start and end: when the truth is complete.
        within: Lightning this near a zone needs a warning. A distance with its unit.
        report: An HTML file to write, with charts.

    Returns:
        A DataFrame with one row for each number that `fulmen score` prints: table, rule, zone
        ("all" or a name), score, value, and low and high, the 95% interval over days. A score's
        name gives its unit. attrs["verdict"] says in one sentence how Fulmen compared, and
        attrs["basis"], attrs["heading"] and attrs["notes"] say what was scored and how.
    """
    records = site_records(
        archive=archive,
        strikes=strikes,
        mills=mills,
        radar=radar,
        wrf=wrf,
        stations=stations,
        zones=zone_tables(zones),
        coverage=coverage,
        config=config,
        stored=stored,
        start=start,
        end=end,
        options=read_options(options),
        preset=preset,
        delay=delay,
    )
    report_path = None if report is None else path_of("report", report)
    history = history_of(records, truth, truth_coverage, within)
    card, summary = score_history(history, history.sessions)
    if report_path:
        from fulmen.evaluation.report import write_report

        write_report(report_path, card, summary)
    storms = sum(bool(day.alarms.leads_s) for day in card.by_day(WARNING))
    for caution in cautions(storms, truth_is_input=history.truth_is_input):
        note("score", caution)
    scores = pd.DataFrame(_score_rows(summary, card), columns=_SCORE_COLUMNS)
    scores.attrs = {name: value for name, value in vars(summary).items() if name != "tables"}
    return scores


def score_history(history: History, sessions: Iterable[Session]) -> tuple[Card, Summary]:
    """`sessions` are the history's own. A command passes them through its progress report."""
    card = Card(history.config, history.truth, history.delay_s, history.sources)
    for session in sessions:
        card.add(trace_of(session.config, session.ticks(session.config, True)))
    return card, summarise(card, truth_is_input=history.truth_is_input)


def _score_rows(summary: Summary, card: Card) -> Iterator[list[Any]]:
    zones = {zone.name for zone in card.config.zones}
    for table in summary.tables:
        for column, cells in table.columns.items():
            for row, cell in cells.items():
                # The table of zones has a zone in each row, and a model's table has one column.
                if set(cells) == zones:
                    labels = [WARNING, row, column]
                elif table.title in card.chances:
                    labels = [table.title.partition(":")[0], "all", row]
                else:
                    labels = [column, "all", row]
                value = cell if isinstance(cell, Estimate) else Estimate(float(cell))
                yield [table.title, *labels, value.value, value.low, value.high]


@public
def tune(
    *,
    archive: PathLike | None = None,
    strikes: "DataListLike | None" = None,
    mills: "DataListLike | None" = None,
    radar: "DataListLike | None" = None,
    wrf: "DataListLike | None" = None,
    stations: "PlacesLike | None" = None,
    zones: ZonesLike | None = None,
    start: TimeLike | None = None,
    end: TimeLike | None = None,
    coverage: "DataLike | None" = None,
    config: PathLike | None = None,
    stored: bool = False,
    preset: str | None = None,
    delay: DurationLike | None = None,
    truth: "DataListLike | None" = None,
    truth_coverage: "DataLike | None" = None,
    within: str = "8 km",
    detection: float = 0.9,
    lead: DurationLike = "5 min",
    **options: Unpack[ReadKeywords],
) -> pd.DataFrame:
    """Finds the settings that stop work least at a given detection. It changes nothing.

    Settings are chosen on the earlier storms, and checked on the later ones, which are kept aside.
    It takes the arguments of `fulmen.score` except `report`, and these:

    Args:
        detection: The share of first strikes to be warned of, above 0 and at most 1.
        lead: The notice to be given, such as "5 min" or a timedelta.

    Returns:
        A DataFrame with one row for each setting tried, the current one first. The setting is
        warning_radius_km, watch_field_v_per_m, warning_field_v_per_m, dwell_min and the nowcast's
        warning_probability, where NaN means as the site has it, and forecast_warnings_off.
        Its results are share_warned (of first strikes, in time) and share_stopped (of the time),
        and the same two on the storms kept aside. `best` marks the choice, and `advised` marks it
        only if it reaches the target on both sets of storms.
        attrs["advice"] is the text that `fulmen tune` prints.
    """
    records = site_records(
        archive=archive,
        strikes=strikes,
        mills=mills,
        radar=radar,
        wrf=wrf,
        stations=stations,
        zones=zone_tables(zones),
        coverage=coverage,
        config=config,
        stored=stored,
        start=start,
        end=end,
        options=read_options(options),
        preset=preset,
        delay=delay,
    )
    history = history_of(records, truth, truth_coverage, within)
    tuning = tune_history(history, history.sessions, detection, lead)
    settings = pd.DataFrame(_tuning_rows(tuning))
    settings.attrs = {"advice": advice_on(history, tuning)}
    storms = sum(bool(day.leads_s) for day in tuning.days(CURRENT, aside=True))
    for caution in cautions(storms, truth_is_input=history.truth_is_input):
        note("tune", caution)
    return settings


def tune_history(
    history: History, sessions: Iterable[Session], detection: float, lead: DurationLike
) -> Tuning:
    lead_s = seconds("lead", lead)
    if not pd.api.types.is_number(detection) or not 0 < detection <= 1:
        raise InputError(f"{argument('detection')} must be more than 0 and at most 1")
    settings = candidates(history.config, history.truth.within_km)
    return Tuning(try_settings(sessions, history.truth, settings), detection, lead_s)


def advice_on(history: History, tuning: Tuning) -> str:
    zones, delay_s = history.config.zones, history.delay_s
    return advise(tuning, zones, delay_s=delay_s, truth_is_input=history.truth_is_input)


def _tuning_rows(tuning: Tuning) -> Iterator[dict[str, float]]:
    best = tuning.choice()
    holds = all(tuning.reaches(best, aside=aside) for aside in (False, True))
    for setting in tuning.tried:
        watch, warning = setting.fields_v_per_m or (math.nan, math.nan)
        row = {
            "warning_radius_km": setting.radius_km or math.nan,
            "watch_field_v_per_m": watch,
            "warning_field_v_per_m": warning,
            "dwell_min": setting.dwell_min or math.nan,
            "warning_probability": setting.warning_probability or math.nan,
            "forecast_warnings_off": setting.forecast_warnings_off,
        }
        for suffix in ("", "_aside"):
            stopped, warned = tuning.point(setting, aside=bool(suffix))
            row |= {f"share_warned{suffix}": warned, f"share_stopped{suffix}": stopped}
        yield row | {"best": setting == best, "advised": setting == best and holds}
