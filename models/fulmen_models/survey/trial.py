"""A newly trained method against the installed one, or else against its plain rule."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from fulmen_models.registry import methods
from fulmen_models.scoring.comparison import Trial
from fulmen_models.survey.files import read_labelled
from fulmen_models.survey.prediction import MethodModel
from fulmen_models.survey.training.study import examples_of, plain_rule, storms
from fulmen_models.trainer.challenge import Challenger, Contest


def trial(new: Challenger) -> Contest:
    method, current = methods()[new.name], new.store.current(new.name)
    result, cases = _against_plain_rule(new, new.folder)
    if current:
        # Two models of a table may use different columns, and so lack different rows.
        other, other_cases = _against_plain_rule(new, current)
        _, mine, theirs = np.intersect1d(cases, other_cases, return_indices=True)
        result = Trial(
            result.values[mine], other.values[theirs], result.truth[mine], result.storm[mine]
        )
    return Contest(result, method.plain_rule, method.is_count)


def _against_plain_rule(new: Challenger, folder: Path) -> tuple[Trial, np.ndarray]:
    """Also returns a key for each row, made of its time and its point."""
    model = MethodModel(new.name, folder)
    method, notes = model.method, model.manifest.calibration
    files = replace(new.files, count=notes.get("count"), inputs=notes.get("inputs", ()))
    examples = examples_of(method, read_labelled(method.source, files))
    later = examples.samples.time_s > new.since_s
    # The plain rule is fitted on the earlier storms if there are any, and else on those it scores.
    fitting = ~later if examples.events[~later].any() else later
    plain = plain_rule(examples, fitting) if later.any() else np.zeros(len(later))
    kept = examples[later]
    values = model.predict(kept.samples)[:, 0]
    result = Trial(values, plain[later], kept.truth[:, 0].astype(float), storms(method, kept))
    return result, kept.samples.time_s + 1j * kept.samples.point
