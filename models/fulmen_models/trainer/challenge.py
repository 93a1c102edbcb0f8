"""A trained model against the one in use, on storms that neither was trained on."""

import math
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from fulmen_core.clock import iso
from fulmen_core.errors import InputError
from fulmen_models.field import features as field
from fulmen_models.field.cases import labelled_cases
from fulmen_models.field.prediction import FieldForecaster
from fulmen_models.gridded.scene import Scene, grid_around
from fulmen_models.model import read_model
from fulmen_models.nowcast.features import RADIUS_KM
from fulmen_models.nowcast.prediction import Nowcaster
from fulmen_models.nowcast.strike_archive import issue_times
from fulmen_models.outlook.prediction import outlook
from fulmen_models.readers.frames import Frame
from fulmen_models.readers.kinds import expand
from fulmen_models.readers.mills import read_all_mills
from fulmen_models.readers.places import read_places
from fulmen_models.readers.recordings import on_grid
from fulmen_models.readers.strikes import read_all_strikes, read_coverage
from fulmen_models.readers.weather import read_frames
from fulmen_models.registry import methods, nowcast_networks, outlook_networks
from fulmen_models.scoring.comparison import Comparison, Trial
from fulmen_models.store import ModelStore
from fulmen_models.survey.features.flashes import near_s
from fulmen_models.survey.features.samples import DAY_S, HOUR_S
from fulmen_models.survey.files import MethodFiles, read_labelled, read_records
from fulmen_models.survey.prediction import MethodModel
from fulmen_models.survey.training.study import examples_of, plain_rule, storms

LEAST_STORMS = 3
NOWCAST_S = 1800.0


def challenge(folder: Path, store: ModelStore, files: MethodFiles) -> tuple[str, Comparison]:
    """The rival's name and the result. A method's first rival is its plain rule."""
    manifest, _ = read_model(folder)
    task = manifest.task
    if task not in (field.TASK, *nowcast_networks(), *outlook_networks(), *methods()):
        raise InputError(
            f"{folder}: a {task} model is named in its station's config, not installed"
        )
    if manifest.trained_until_s is None:
        raise InputError(f"{folder}: its manifest does not say when its training data ends")
    current = store.current(task)
    in_use = read_model(current)[0] if current else None
    since_s = max(manifest.trained_until_s, (in_use and in_use.trained_until_s) or -math.inf)
    if task in methods():
        trial, rival = _method(task, folder, current, files, since_s), methods()[task].plain_rule
    elif task == field.TASK:
        trial, rival = _field(folder, current, files, since_s), "the shipped model"
    else:
        trial, rival = _gridded(task, folder, store, files, since_s), "the forecast in use"
    if (stormy := len(np.unique(trial.storm[trial.truth > 0]))) < LEAST_STORMS:
        raise InputError(
            f"{folder}: not installed: the records hold {stormy} storm(s) after {iso(since_s)},"
            f" when training ended, and a comparison needs {LEAST_STORMS}"
        )
    counts = task in methods() and methods()[task].is_count
    return in_use.version if in_use else rival, trial.compared(counts=counts)


def _method(
    task: str, folder: Path, current: Path | None, files: MethodFiles, since_s: float
) -> Trial:
    method = methods()[task]

    def forecast(model_folder: Path) -> tuple[Trial, np.ndarray]:
        model = MethodModel(task, model_folder)
        notes = model.manifest.calibration
        own = replace(files, count=notes.get("count"), inputs=notes.get("inputs", ()))
        examples = examples_of(method, read_labelled(method.source, own))
        later = examples.samples.time_s > since_s
        # The plain rule is fitted where the model was, or else given the advantage of hindsight.
        fitting = ~later if examples.events[~later].any() else later
        plain = plain_rule(examples, fitting) if later.any() else np.zeros(len(later))
        kept = examples[later]
        values = model.predict(kept.samples)[:, 0]
        trial = Trial(values, plain[later], kept.truth[:, 0].astype(float), storms(method, kept))
        return trial, kept.samples.time_s + 1j * kept.samples.point

    trial, cases = forecast(folder)
    if current is None:
        return trial
    # Two models of a table may use different columns, and so lack different rows.
    other, other_cases = forecast(current)
    _, mine, theirs = np.intersect1d(cases, other_cases, return_indices=True)
    return Trial(trial.values[mine], other.values[theirs], trial.truth[mine], trial.storm[mine])


def _field(folder: Path, current: Path | None, files: MethodFiles, since_s: float) -> Trial:
    if not files.points or not files.strikes:
        raise InputError("a field model is judged on mill logs, --stations and --strikes")
    cases = labelled_cases(
        read_all_mills(expand(files.paths, "mills", files.options), files.options),
        read_places(files.points, files.options),
        read_all_strikes(files.strikes, files.options),
        read_coverage(files.coverage, files.options) if files.coverage else [(-math.inf, math.inf)],
    ).scorable
    cases = cases[cases.time_s > since_s]
    new, old = (FieldForecaster(one).probability(cases.histories) for one in (folder, current))
    return Trial(new, old, cases.observed.astype(float), (cases.time_s // DAY_S).astype(np.int64))


def _gridded(
    task: str, folder: Path, store: ModelStore, files: MethodFiles, since_s: float
) -> Trial:
    """At the points: the next 30 minutes for a nowcast, and each hour for an outlook."""
    records = read_records("strikes", replace(files, paths=files.strikes or files.paths))
    places = list(records.places.values())
    grid, by_kind = grid_around(places), defaultdict[str, list[Frame]](list)
    for path in expand(files.paths) if files.strikes else ():
        for frame in read_frames(path, files.options):
            by_kind[frame.kind].append(frame)
    frames = {kind: on_grid(found, grid) for kind, found in by_kind.items()}
    in_use = {
        name: at
        for name in (*nowcast_networks(), *outlook_networks())
        if (at := store.current(name))
    }
    sides = [in_use | {task: folder}, in_use]
    nowcasters = [Nowcaster(own) for own in sides] if task in nowcast_networks() else []
    edges_s = np.array([0, NOWCAST_S]) if nowcasters else HOUR_S * np.arange(7)
    lat, lon = np.transpose([(at.lat, at.lon) for at in places])
    strike_s = [near_s(records.strikes, at, RADIUS_KM) for at in places]
    rows = [np.empty((0, 4))]
    times_s = issue_times(records.covered.tolist(), edges_s[1], HOUR_S, edges_s[-1])
    for now_s in times_s[times_s > since_s].tolist():
        scene = Scene(grid, now_s, records.strikes, frames)
        made = [run([scene])[0] for run in nowcasters] or [outlook(scene, own) for own in sides]
        values = [one.at(lat, lon)[np.isin(one.horizons_s, edges_s)] for one in made]
        struck = np.diff([np.searchsorted(near, now_s + edges_s) for near in strike_s]).T > 0
        day = np.full(struck.shape, now_s // DAY_S)
        rows.append(np.stack([*values, struck, day], axis=-1).reshape(-1, 4))
    table = np.vstack(rows)
    new, old, truth, day = table[np.isfinite(table).all(axis=1)].T
    return Trial(new, old, truth, day.astype(np.int64))
