"""A newly trained part of the nowcast against the one in use, over the next 30 minutes."""

from collections.abc import Mapping
from pathlib import Path

from fulmen_models.gridded.trial import SceneForecaster, trial_at_points
from fulmen_models.nowcast.prediction import Nowcaster
from fulmen_models.trainer.challenge import Challenger, Contest

SCORED_S = 1800.0


def trial(new: Challenger) -> Contest:
    return trial_at_points(new, _forecaster, [SCORED_S])


def _forecaster(own: Mapping[str, Path]) -> SceneForecaster:
    nowcaster = Nowcaster(own)
    return lambda scene: nowcaster([scene])[0]
