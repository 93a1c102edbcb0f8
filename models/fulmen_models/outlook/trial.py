"""A newly trained outlook network against the outlook in use, in each of its hours."""

from functools import partial

from fulmen_models.gridded.trial import trial_at_points
from fulmen_models.outlook.features import HORIZONS_S
from fulmen_models.outlook.prediction import outlook
from fulmen_models.trainer.challenge import Challenger, Contest


def trial(new: Challenger) -> Contest:
    return trial_at_points(new, lambda own: partial(outlook, own=own), HORIZONS_S)
