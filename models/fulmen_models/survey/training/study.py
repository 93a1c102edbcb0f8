"""Fitting a method on early storms, calibrating it on later ones and scoring it on the last."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.stats import rankdata

from fulmen_core.errors import InputError
from fulmen_core.geometry import Floats
from fulmen_models.entries import Method
from fulmen_models.model import Manifest, read_model, write_model
from fulmen_models.registry import methods
from fulmen_models.scoring.comparison import Comparison, Trial
from fulmen_models.scoring.contingency import best_threshold
from fulmen_models.scoring.probability import average_precision
from fulmen_models.survey.features.samples import DAY_S, VERSION, Records
from fulmen_models.survey.files import read_labelled
from fulmen_models.survey.prediction import MethodModel, PlattScaling, samples_of
from fulmen_models.survey.training.examples import Examples
from fulmen_models.trainer.files import ModelFiles

BLOCKS = 5
LEAST_CASES = 20

Rows = NDArray[np.bool_]


def examples_of(method: Method, records: Records) -> Examples:
    """The samples whose outcome is on record."""
    samples = samples_of(method, records)
    truth = resolve_name(method.truth)(method, records, samples)
    return Examples(samples, truth, method.steps)[np.isfinite(truth[:, 0])]


def storms(method: Method, examples: Examples) -> NDArray[np.int64]:
    """Each row's storm: its day, or its twelve rows of a daily or monthly table.

    Days change at the hour with the least lightning, so that an evening's storm stays whole.
    """
    time_s = examples.samples.time_s
    if method.cadence_s >= DAY_S:
        return np.arange(len(time_s)) // 12
    phases = np.exp(2j * np.pi * time_s[examples.events] / DAY_S)
    calmest_s = np.angle(-phases.sum()) / (2 * np.pi) * DAY_S
    return np.asarray((time_s - calmest_s) // DAY_S, np.int64)


def blocks(storm: NDArray[np.int64], events: Rows) -> NDArray[np.intp]:
    """Splits the rows into five spans of time with equal numbers of stormy days."""
    stormy = np.unique(storm[events])
    if len(stormy) < BLOCKS:
        raise InputError(
            f"the records hold {len(stormy)} storm(s) with whole inputs and a known outcome;"
            f" fitting, calibrating and scoring need {BLOCKS} at the very least"
        )
    firsts = [part[0] for part in np.array_split(stormy, BLOCKS)[1:]]
    return np.searchsorted(firsts, storm, "right")


@dataclass(frozen=True)
class Study:
    """`notes` go into the manifest: what `fulmen predict` needs to read the same columns."""

    name: str
    examples: Examples
    notes: Mapping[str, Any]

    @classmethod
    def read(cls, name: str, files: ModelFiles, steps: int | None = None) -> "Study":
        method = methods()[name]
        if steps and not method.steps:
            raise InputError(f"{name} is not fitted in steps; leave out --steps")
        records = read_labelled(method.source, files)
        columns = {"count": files.count, "inputs": list(records.series.columns)}
        examples = examples_of(replace(method, steps=steps or method.steps), records)
        return cls(name, examples, columns if files.count else {})

    def train(self, folder: Path) -> Comparison:
        """Score the model against the plain rule. `folder` is written only if all goes well."""
        with TemporaryDirectory() as scratch:
            trial = self.run(Path(scratch))
            write_model(folder, *read_model(Path(scratch)))
        return trial.compared(counts=methods()[self.name].is_count)

    def run(self, folder: Path, scored_block: int = BLOCKS - 1) -> Trial:
        """Write the model, and return its and the plain rule's values for the scored block."""
        method, examples = methods()[self.name], self.examples
        storm = storms(method, examples)
        block = (blocks(storm, examples.events) - scored_block) % BLOCKS
        scored = block == 0
        calibrating = (block == BLOCKS - 1) & (not method.is_count)
        fitting = examples[~scored & ~calibrating]
        needed = [fitting.events] if method.is_count else [fitting.events, ~fitting.events]
        if min(map(np.count_nonzero, needed)) < LEAST_CASES:
            raise InputError(
                f"fitting needs {LEAST_CASES} cases with lightning and {LEAST_CASES} without;"
                " give longer records or more points"
            )
        graph = resolve_name(method.fit)(fitting)
        manifest = Manifest(
            task=self.name,
            feature_version=VERSION,
            channels=list(examples.samples.channels),
            units=[],
            cadence_s=method.cadence_s,
            horizons_s=[method.window_s[1]],
            calibration=dict(self.notes),
            trained_until_s=examples.samples.time_s[~scored].max() + method.window_s[1],
        )
        write_model(folder, manifest, graph)
        if not method.is_count:
            self._calibrate(folder, examples[calibrating])
        values = MethodModel(self.name, folder).predict(examples.samples[scored])[:, 0]
        truth = examples.truth[scored, 0].astype(float)
        return Trial(values, plain_rule(examples, ~scored)[scored], truth, storm[scored])

    def _calibrate(self, folder: Path, examples: Examples) -> None:
        score = MethodModel(self.name, folder).raw(examples.samples)[:, 0]
        platt = {"platt": asdict(calibrated(score, examples.events))}
        manifest, graph = read_model(folder)
        write_model(
            folder, manifest.model_copy(update={"calibration": {**self.notes, **platt}}), graph
        )


def calibrated(score: Floats, events: Rows) -> PlattScaling:
    """The slope stays positive, so that an unlucky storm cannot turn the ranking over."""
    spread = float(score.std()) or 1.0
    centred = (score - score.mean()) / spread

    def loss(line: Floats) -> float:
        logit = line[0] * centred + line[1]
        return float((np.logaddexp(0, logit) - events * logit).sum() + line[0] ** 2 / 2)

    slope, offset = minimize(loss, [1.0, 0.0], bounds=[(0.01, None), (-20, 20)]).x.tolist()
    line = PlattScaling(slope / spread, offset - slope * float(score.mean()) / spread)
    return PlattScaling(line.slope, line.intercept, best_threshold(line.probability(score), events))


def plain_rule(examples: Examples, fitting: Rows) -> Floats:
    """The mean outcome of each row's category, or the best candidate, going by `fitting` rows."""
    plain, truth = examples.samples.plain, examples.truth[fitting, 0]
    if plain.ndim == 1:
        size = plain.max() + 1
        total, count = (np.bincount(plain[fitting], x, size) for x in (truth, None))
        return np.asarray((total[plain] + truth.mean()) / (count[plain] + 1))
    best = np.argmax([average_precision(rule, truth) for rule in plain[fitting].T])
    # As ranks, so that folds which chose different candidates can be pooled.
    return np.asarray(rankdata(plain[:, best]) / len(plain))
