"""A card's tallies as tables of scores with intervals, and the cautions that go with them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fulmen.evaluation.basis import basis
from fulmen.evaluation.card import (
    ENOUGH_STORMS,
    HORIZON_S,
    NOTICE_S,
    RELAPSE_S,
    RING_KM,
    SAMPLE_S,
    WARNING,
    Card,
    Tally,
)
from fulmen.evaluation.verdict import verdict
from fulmen_core.errors import InputError, argument
from fulmen_core.geometry import Floats
from fulmen_models.scoring.alarms import Alarms, total
from fulmen_models.scoring.contingency import Contingency, pooled, ratio
from fulmen_models.scoring.intervals import Estimate, bootstrap, score_interval
from fulmen_models.scoring.neighbourhood import fractions_skill
from fulmen_models.scoring.probability import brier

SCORES = ("pod", "far", "csi", "ets", "tss")

ScoreCell = Estimate | int


@dataclass(frozen=True)
class ScoreTable:
    """`columns` has a mapping from the row's name to its value for each rule or model."""

    title: str
    columns: dict[str, dict[str, ScoreCell]]

    def lines(self) -> list[list[str]]:
        """The header, then the rows."""
        columns = self.columns.values()
        rows = [[name, *(_text(one[name]) for one in columns)] for name in next(iter(columns))]
        return [["", *self.columns], *rows]

    def text(self) -> str:
        lines = self.lines()
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        rows = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        return "\n".join([self.title, *rows])


def _text(cell: ScoreCell) -> str:
    if isinstance(cell, int):
        return f"{cell:,}"
    return format(cell, ".2f" if abs(cell.value) <= 1 else ".1f")


@dataclass(frozen=True)
class Summary:
    verdict: str
    basis: dict[str, str]
    heading: str
    notes: list[str]
    tables: list[ScoreTable]


def summarise(card: Card, *, truth_is_input: bool) -> Summary:
    rules = {rule: card.by_day(rule) for rule in card.tallies}
    if not rules.get(WARNING):
        raise InputError("nothing to score: the truth covers none of the recorded time")
    days, zones = rules[WARNING], len(card.config.zones)
    hours = sum(tally.alarms.covered_s for day in days for tally in day) / zones / 3600
    storms = sum(any(tally.alarms.leads_s for tally in day) for day in days)
    struck = len({storm.day.number for storm in card.storms})
    heading = (
        f"Hours scored: {hours:,.1f}. Zones: {zones}. Days: {len(days)}, {struck} with lightning"
        f" within {card.truth.within_km:.3g} km. Brackets are 95% intervals over days."
    )
    notes = [
        f"The ring rule alarms for 30 min after a strike within {RING_KM:g} km. It is given the"
        f" truth itself, {'with the same delay as Fulmen' if card.delay_s else 'at once'}.",
        *delay_notes(card.delay_s),
    ]
    if card.truth.coverage is None:
        notes.append(
            f"The truth is taken to be complete throughout: {argument('truth_coverage')} says less."
        )
    notes += cautions(storms, truth_is_input=truth_is_input)
    per_sample = (
        f"Every {SAMPLE_S / 60:g} min: is the alarm on, and does lightning follow in"
        f" {HORIZON_S / 60:g} min?"
    )
    tables = [
        ScoreTable("Per alarm", {rule: _per_alarm(days) for rule, days in rules.items()}),
        ScoreTable(per_sample, {rule: _per_sample(days) for rule, days in rules.items()}),
        *(
            ScoreTable(model, {"Score": _probabilities(rows)})
            for model, rows in card.chances.items()
        ),
    ]
    if zones > 1:
        tables.append(_by_zone(card))
    return Summary(verdict(card), basis(card), heading, notes, tables)


def delay_notes(delay_s: float | None) -> list[str]:
    if delay_s == 0:
        return [
            "Strikes arrive with no delay, which no real feed achieves:"
            f" give {argument('delay')}, or a {argument('config')} that has the feed."
        ]
    return [f"The strike feed's delay is {delay_s:g} s."] if delay_s else []


def cautions(storms: int, *, truth_is_input: bool) -> list[str]:
    notes = []
    if truth_is_input:
        notes.append(
            "Fulmen's truth is also its input. Lightning that this feed misses is missing from"
            " the score, which is therefore too kind."
        )
    if storms < ENOUGH_STORMS:
        notes.append(
            f"Too few storms to tell. Days with a first strike: {storms}, where a rate and its"
            f" interval need {ENOUGH_STORMS} at the least."
        )
    return notes


def _per_alarm(days: Sequence[Sequence[Tally]]) -> dict[str, ScoreCell]:
    daily = [total(tally.alarms for tally in day) for day in days]
    whole = total(daily)

    def over_days(statistic: Callable[[Alarms], float]) -> Estimate:
        return bootstrap(daily, lambda drawn: statistic(total(drawn)))

    return {
        "First strikes": len(whole.leads_s),
        "Missed": whole.missed,
        "Share warned": over_days(Alarms.warned_share),
        "Share warned 10 min ahead": over_days(lambda alarms: alarms.warned_share(NOTICE_S)),
        "Median lead, min": over_days(_median_lead_min),
        "Effective alarms": whole.effective,
        "False alarms": whole.false,
        "Undecided alarms": whole.undecided,
        "Alarms ended in mid-storm": whole.early_ends,
        "Share false": over_days(lambda alarms: alarms.false_share),
        "Hours under alarm in 100": over_days(lambda alarms: 100 * alarms.alarm_share),
        "Storms": sum(tally.storms for day in days for tally in day),
        "Stops per storm": bootstrap(list(map(_stops_and_storms, days)), _stops_per_storm),
        f"Stops within {RELAPSE_S / 60:g} min of the last": sum(
            tally.relapses for day in days for tally in day
        ),
    }


def _stops_and_storms(day: Sequence[Tally]) -> tuple[int, int]:
    alarms = total(tally.alarms for tally in day)
    return alarms.effective + alarms.false + alarms.undecided, sum(tally.storms for tally in day)


def _stops_per_storm(days: Sequence[tuple[int, int]]) -> float:
    return ratio(*np.sum(days, axis=0).tolist())


def _median_lead_min(alarms: Alarms) -> float:
    """The median notice of the first strikes that were warned."""
    leads_s = [lead_s for lead_s in alarms.leads_s if lead_s]
    return float(np.median(leads_s)) / 60 if leads_s else np.nan


def _per_sample(days: Sequence[Sequence[Tally]]) -> dict[str, ScoreCell]:
    def tables(kind: str) -> list[Contingency]:
        return [pooled(getattr(tally, kind) for tally in day) for day in days]

    def wrong_share(drawn: Sequence[Contingency]) -> float:
        table = pooled(drawn)
        wrong = table.misses + table.false_alarms
        return ratio(wrong, wrong + table.hits + table.correct_negatives)

    cells: dict[str, ScoreCell] = {}
    for kind, label, scores in (
        ("plain", "{}", SCORES),
        ("weighted", "Value-weighted {}", SCORES),
        ("near", "{} to within 10 min", SCORES[:4]),
    ):
        interval = partial(score_interval, tables(kind))
        cells |= {label.format(score.upper()): interval(score) for score in scores}
    fractions = [tuple(np.sum([tally.fractions for tally in day], axis=0)) for day in days]
    cells["Fractions skill to within 10 min"] = bootstrap(fractions, fractions_skill)
    cells["Brier score x 100"] = bootstrap(tables("plain"), lambda drawn: 100 * wrong_share(drawn))
    return cells


def _probabilities(parts: Sequence[Floats]) -> dict[str, ScoreCell]:
    rows = np.vstack(parts)
    days = [rows[rows[:, 2] == number] for number in np.unique(rows[:, 2])]
    sums = [(len(day), day[:, 1].sum(), len(day) * brier(day[:, 0], day[:, 1])) for day in days]

    def skill(drawn: Sequence[tuple[int, float, float]]) -> float:
        count, events, squares = np.sum(drawn, axis=0).tolist()
        return 1 - ratio(squares, events * (1 - events / count))

    return {
        "Forecasts": len(rows),
        "Brier score x 100": bootstrap(sums, lambda d: 100 * np.sum(d, 0)[2] / np.sum(d, 0)[0]),
        "Skill over the base rate": bootstrap(sums, skill),
    }


def _by_zone(card: Card) -> ScoreTable:
    zones = {
        zone.name: total(tally.alarms for tally in card.tallies[WARNING] if tally.zone == zone.name)
        for zone in card.config.zones
    }
    columns: dict[str, Callable[[Alarms], ScoreCell]] = {
        "First strikes": lambda alarms: len(alarms.leads_s),
        "Missed": lambda alarms: alarms.missed,
        "Effective": lambda alarms: alarms.effective,
        "False": lambda alarms: alarms.false,
        "Hours": lambda alarms: Estimate(alarms.alarm_s / 3600),
    }
    return ScoreTable(
        "Warnings by zone",
        {name: {k: cell(alarms) for k, alarms in zones.items()} for name, cell in columns.items()},
    )
