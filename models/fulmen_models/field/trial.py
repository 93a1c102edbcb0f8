"""A newly trained field model against the one in use."""

import math

import numpy as np

from fulmen_core.errors import InputError
from fulmen_models.field.cases import labelled_cases
from fulmen_models.field.prediction import FieldForecaster
from fulmen_models.readers.kinds import expand
from fulmen_models.readers.mills import read_all_mills
from fulmen_models.readers.places import read_places
from fulmen_models.readers.strikes import read_all_strikes, read_coverage
from fulmen_models.readers.times import DAY_S
from fulmen_models.scoring.comparison import Trial
from fulmen_models.trainer.challenge import Challenger, Contest


def trial(new: Challenger) -> Contest:
    files = new.files
    if not files.points or not files.strikes:
        raise InputError("a field model is judged on mill logs, --stations and --strikes")
    cases = labelled_cases(
        read_all_mills(expand(files.paths, "mills", files.options), files.options),
        read_places(files.points, files.options),
        read_all_strikes(files.strikes, files.options),
        read_coverage(files.coverage, files.options) if files.coverage else [(-math.inf, math.inf)],
    ).scorable
    cases = cases[cases.time_s > new.since_s]
    folders = new.folder, new.store.current(new.name)
    mine, theirs = (FieldForecaster(one).probability(cases.histories) for one in folders)
    day = (cases.time_s // DAY_S).astype(np.int64)
    return Contest(Trial(mine, theirs, cases.observed.astype(float), day), "the shipped model")
