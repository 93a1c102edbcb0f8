"""A trained model against the one in use, on storms that neither was trained on."""

import math
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from fulmen_core.clock import iso
from fulmen_core.errors import InputError
from fulmen_models.model import read_model
from fulmen_models.registry import MODELS
from fulmen_models.scoring.comparison import Comparison, Trial
from fulmen_models.store import ModelStore
from fulmen_models.trainer.files import ModelFiles

LEAST_STORMS = 3


@dataclass(frozen=True)
class Challenger:
    """A newly trained model in `folder`. Only the part of `files` after `since_s` may judge it."""

    name: str
    folder: Path
    store: ModelStore
    files: ModelFiles
    since_s: float


@dataclass(frozen=True)
class Contest:
    """What a model's `trial` function returns. `baseline` names the rival if none is installed."""

    trial: Trial
    baseline: str
    counts: bool = False


def challenge(folder: Path, store: ModelStore, files: ModelFiles) -> tuple[str, Comparison]:
    """Returns the rival's name, and how the model in `folder` scores against it."""
    manifest, _ = read_model(folder)
    name = manifest.task
    if name not in MODELS:
        raise InputError(f"{folder}: holds a model called {name}, which Fulmen does not know")
    if (trial_name := MODELS[name].trial) is None:
        raise InputError(
            f"{folder}: a {name} model is named in its station's config, not installed"
        )
    if manifest.trained_until_s is None:
        raise InputError(f"{folder}: its manifest does not say when its training data ends")
    current = store.current(name)
    in_use = read_model(current)[0] if current else None
    since_s = max(manifest.trained_until_s, (in_use and in_use.trained_until_s) or -math.inf)
    contest: Contest = resolve_name(trial_name)(Challenger(name, folder, store, files, since_s))
    trial = contest.trial
    if (stormy := len(np.unique(trial.storm[trial.truth > 0]))) < LEAST_STORMS:
        raise InputError(
            f"{folder}: not installed: the records hold {stormy} storm(s) after {iso(since_s)},"
            f" when training ended, and a comparison needs {LEAST_STORMS}"
        )
    return in_use.version if in_use else contest.baseline, trial.compared(counts=contest.counts)
