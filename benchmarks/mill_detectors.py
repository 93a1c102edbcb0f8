"""The step detector and the shipped anomaly model on the INAOE logs."""

from pathlib import Path

import numpy as np
from provenance import measuring
from reference_data import DATA

from fulmen_core.clock import Instant
from fulmen_core.quality import Quality
from fulmen_edge.contracts import MillSample
from fulmen_edge.detectors.steps import StepDetector
from fulmen_models.anomaly.features import HISTORY
from fulmen_models.anomaly.prediction import AnomalyScorer
from fulmen_models.readers.mills import read_mills
from fulmen_models.scoring.intervals import Estimate
from fulmen_models.scoring.probability import average_precision
from fulmen_models.scoring.results import Result, write_results
from fulmen_models.signals.mill_logs import mill_histories

LOGS = {"storm": "10042016", "fair, unseen": "01102019", "fair, trained on": "03182019"}


def scored(name):
    """Rows of score, alpha and beta."""
    [mill] = read_mills(
        Path(
            DATA,
            f"mills/inaoe/INAOE parque-{LOGS[name]}.efm",
        )
    )
    readings = zip(mill.time_s.tolist(), mill.field_v_per_m.tolist(), strict=True)
    samples = [MillSample(*reading, Quality.GOOD, mill.cadence_s) for reading in readings]
    steps = list(StepDetector().step(samples, Instant(0.0, 0.0)))
    scorer = AnomalyScorer()
    found = scorer.add(*mill_histories(mill, scorer.period_s, HISTORY + 1))
    rows = np.array([(one.score, one.alpha, one.beta) for one in found])
    low, high = rows.min(axis=0), rows.max(axis=0)
    print(
        f"{name}: {len(steps)} steps; {(rows[:, 0] > 0).sum()} of {len(rows)} minutes anomalous;"
        f" alpha {low[1]:.1f} to {high[1]:.1f}; beta {low[2]:.1f} to {high[2]:.1f}"
    )
    return rows


def main():
    measured = measuring(DATA / "mills" / "inaoe")
    storm, fair, _ = map(scored, LOGS)
    rows, stormy = np.vstack([storm, fair]), np.repeat([True, False], [len(storm), len(fair)])
    result = Result(
        method="anomaly-lstm",
        data="INAOE, one storm and 17 unseen fair minutes",
        simulated=False,
        event="a minute of the storm's log",
        metric="average precision",
        score=Estimate(average_precision(rows[:, 1], stormy)),
        baseline="sum of abs(E) over 5 min",
        baseline_score=Estimate(average_precision(rows[:, 2], stormy)),
        command="python benchmarks/mill_detectors.py",
    )
    write_results(Path(__file__).parent / "results" / "mill_detectors.json", [result], measured)
    print(f"average precision: alpha {result.score}, beta {result.baseline_score}")


if __name__ == "__main__":
    main()
