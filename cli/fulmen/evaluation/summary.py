"""A card's tallies as tables of scores with intervals, and the cautions that go with them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import starmap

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
from fulmen_models.scoring.alarms import Alarms, resampled, total
from fulmen_models.scoring.contingency import Contingency, ratio
from fulmen_models.scoring.intervals import Estimate, drawn_sums, estimate, resampled_tables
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
    hours = sum(day.alarms.covered_s for day in days) / zones / 3600
    storms = sum(bool(day.alarms.leads_s) for day in days)
    struck = len(card.storms)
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


def _per_alarm(days: Sequence[Tally]) -> dict[str, ScoreCell]:
    daily = [day.alarms for day in days]
    whole = total(daily)
    by_draw = [
        (
            alarms.warned_share(),
            alarms.warned_share(NOTICE_S),
            _median_lead_min(alarms),
            alarms.false_share,
            100 * alarms.alarm_share,
        )
        for alarms in resampled(daily)
    ]
    warned, in_time, lead, false, hours = map(estimate, zip(*by_draw, strict=True))
    stops = [alarms.effective + alarms.false + alarms.undecided for alarms in daily]
    stops_and_storms = drawn_sums([*zip(stops, (day.storms for day in days), strict=True)])
    return {
        "First strikes": len(whole.leads_s),
        "Missed": whole.missed,
        "Share warned": warned,
        "Share warned 10 min ahead": in_time,
        "Median lead, min": lead,
        "Effective alarms": whole.effective,
        "False alarms": whole.false,
        "Undecided alarms": whole.undecided,
        "Alarms ended in mid-storm": whole.early_ends,
        "Share false": false,
        "Hours under alarm in 100": hours,
        "Storms": sum(day.storms for day in days),
        "Stops per storm": estimate(starmap(ratio, stops_and_storms)),
        f"Stops within {RELAPSE_S / 60:g} min of the last": sum(day.relapses for day in days),
    }


def _median_lead_min(alarms: Alarms) -> float:
    """The median notice of the first strikes that were warned."""
    leads_s = [lead_s for lead_s in alarms.leads_s if lead_s]
    return float(np.median(leads_s)) / 60 if leads_s else np.nan


def _per_sample(days: Sequence[Tally]) -> dict[str, ScoreCell]:
    def wrong_share(table: Contingency) -> float:
        wrong = table.misses + table.false_alarms
        return ratio(wrong, wrong + table.hits + table.correct_negatives)

    plain = resampled_tables([day.plain for day in days])
    cells: dict[str, ScoreCell] = {}
    for tables, label, scores in (
        (plain, "{}", SCORES),
        (resampled_tables([day.weighted for day in days]), "Value-weighted {}", SCORES),
        (resampled_tables([day.near for day in days]), "{} to within 10 min", SCORES[:4]),
    ):
        for score in scores:
            cells[label.format(score.upper())] = estimate(getattr(one, score) for one in tables)
    cells["Fractions skill to within 10 min"] = estimate(
        fractions_skill([(errors, squares)])
        for errors, squares in drawn_sums([day.fractions for day in days])
    )
    cells["Brier score x 100"] = estimate(100 * wrong_share(table) for table in plain)
    return cells


def _probabilities(parts: Sequence[Floats]) -> dict[str, ScoreCell]:
    rows = np.vstack(parts)
    days = [rows[rows[:, 2] == number] for number in np.unique(rows[:, 2])]
    sums = [(len(day), day[:, 1].sum(), len(day) * brier(day[:, 0], day[:, 1])) for day in days]
    drawn = drawn_sums(sums)
    return {
        "Forecasts": len(rows),
        "Brier score x 100": estimate(100 * squares / count for count, _, squares in drawn),
        "Skill over the base rate": estimate(
            1 - ratio(squares, events * (1 - events / count)) for count, events, squares in drawn
        ),
    }


def _by_zone(card: Card) -> ScoreTable:
    zones = card.warnings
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
