"""The field LSTM on Kennedy windows that it never saw, in five folds, beside the plain rules.

Each fold holds out one of the five windows with near strokes, and a fifth of the rest. Its watch
probability is picked on the windows that it trained on.
"""

import tempfile
from pathlib import Path

import numpy as np
from provenance import measuring
from reference_mills import KENNEDY, labelled_windows

from fulmen_models.field.cases import labelled_cases
from fulmen_models.field.prediction import FieldForecaster
from fulmen_models.field.training import SIMULATED_DAYS, STEPS, simulated_cases, train_field
from fulmen_models.readers.mills import read_all_mills
from fulmen_models.readers.places import read_places
from fulmen_models.readers.strikes import read_all_strikes
from fulmen_models.scoring.contingency import pooled
from fulmen_models.scoring.intervals import (
    average_precision_interval,
    bootstrap,
    score_interval,
    tables_by_group,
)
from fulmen_models.scoring.probability import average_precision, reliability
from fulmen_models.scoring.results import Result, write_results
from fulmen_models.trainer.loop import Schedule

FOLDS = 5


def kennedy_cases():
    windows = labelled_windows()
    return labelled_cases(
        read_all_mills(window / "FieldMill.csv" for window in windows),
        read_places(KENNEDY / "stations.csv"),
        read_all_strikes(window / "MerlinCloudToGround.csv" for window in windows),
    )


def held_out_forecasts(cases):
    window = cases.recording
    stormy_first = np.argsort(np.bincount(window, cases.observed) == 0, kind="stable")
    fold = (np.argsort(stormy_first) % FOLDS)[window]
    simulated = simulated_cases(SIMULATED_DAYS)
    probability, watch = np.empty(len(cases)), np.empty(len(cases), bool)
    for number in range(FOLDS):
        held = fold == number
        with tempfile.TemporaryDirectory() as folder:
            schedule = Schedule(steps=STEPS, learning_rate=6e-3)
            train_field(cases[~held], simulated, schedule, Path(folder))
            forecaster = FieldForecaster(Path(folder))
        probability[held] = forecaster.probability(cases.histories[held])
        watch[held] = probability[held] >= forecaster.watch_probability
    return probability, watch


def main():
    measured = measuring(KENNEDY)
    cases = kennedy_cases()
    probability, watch = (column[cases.is_scorable] for column in held_out_forecasts(cases))
    cases = cases.scorable
    observed, window, strength = cases.observed, cases.recording, np.abs(cases.histories[:, -1])
    ours, plain = (tables_by_group(said, observed, window) for said in (watch, strength >= 1500))
    shared = {
        "method": "field-lstm",
        "data": "Kennedy, five folds by window",
        "simulated": False,
        "event": "a stroke within 5 nmi of the mill in 15 min",
        "command": "python benchmarks/field_model.py",
    }
    results = [
        Result(
            metric="average precision",
            score=average_precision_interval(probability, observed, window),
            baseline="abs(E)",
            baseline_score=average_precision_interval(strength, observed, window),
            gain=average_precision_interval(probability, observed, window, minus=strength),
            **shared,
        ),
        Result(
            metric="CSI",
            score=score_interval(ours),
            baseline="abs(E) at 1.5 kV/m",
            baseline_score=score_interval(plain),
            gain=bootstrap(
                list(zip(ours, plain, strict=True)),
                lambda drawn: pooled(a for a, _ in drawn).csi - pooled(b for _, b in drawn).csi,
            ),
            **shared,
        ),
    ]
    write_results(Path(__file__).parent / "results" / "field_model.json", results, measured)
    print(f"{len(cases):,} mill-minutes, {observed.sum():,} positive, {window.max() + 1} windows")
    for one in results:
        print(f"{one.metric} {one.score}; {one.baseline} {one.baseline_score}; gain {one.gain}")
    for name, tables in (("model", ours), ("1.5 kV/m", plain)):
        print(f"{name}: POD {score_interval(tables, 'pod')}, FAR {score_interval(tables, 'far')}")
    for storm in np.unique(window[observed]):
        rows = window == storm
        both = [average_precision(value[rows], observed[rows]) for value in (probability, strength)]
        print(f"window {storm}: average precision {both[0]:.2f}, abs(E) {both[1]:.2f}")
    print(*reliability(probability, observed, bins=5), sep="\n")


if __name__ == "__main__":
    main()
