"""The files that a survey method is trained, judged or run on."""

from dataclasses import replace

import numpy as np

from fulmen_core.errors import InputError
from fulmen_core.geometry import Floats
from fulmen_models.entries import InputKind
from fulmen_models.gridded.scene import grid_around
from fulmen_models.readers.kinds import expand
from fulmen_models.readers.metar import read_metars
from fulmen_models.readers.mills import read_all_mills
from fulmen_models.readers.places import read_places
from fulmen_models.readers.recordings import frames_of, on_grid
from fulmen_models.readers.series import read_series
from fulmen_models.readers.strikes import read_all_strikes, read_coverage, refuse_swapped
from fulmen_models.signals.mill_logs import period_means
from fulmen_models.survey.features.gathering import LAYERS, minute_table, stacked
from fulmen_models.survey.features.samples import HOUR_S, Records, Samples, month_number
from fulmen_models.survey.prediction import MethodModel, samples_of
from fulmen_models.trainer.files import ModelFiles

COUNTED = ("indices", "months")
TABLES = ("reports", *COUNTED)


def read_labelled(source: InputKind, files: ModelFiles) -> Records:
    """The method's input, with the lightning that followed."""
    if source in COUNTED and not files.count:
        raise InputError("give --count, the table's column of lightning")
    if source not in COUNTED and (files.count or files.inputs):
        raise InputError("--count and --input are for daily and monthly tables")
    if source not in (*TABLES, "strikes") and not files.strikes:
        raise InputError("give --strikes, the lightning that the model is to learn to forecast")
    if source == "strikes" and files.strikes:
        raise InputError(
            "this method learns from the strikes that are its input; leave out --strikes"
        )
    return read_records(source, files)


def read_samples(model: MethodModel, files: ModelFiles) -> tuple[list[str], Samples]:
    """The points' names, and a trained model's input from the columns that it was trained on."""
    method, notes = model.method, model.manifest.calibration
    count = notes["count"] if method.is_count else None
    records = read_records(
        method.source, replace(files, count=count, inputs=notes.get("inputs", []))
    )
    samples = samples_of(method, records)
    if not len(samples):
        raise InputError(f"{files.paths[0]}: too short or too broken for a single forecast")
    return list(records.places), samples


def read_records(source: InputKind, files: ModelFiles) -> Records:
    """Without a coverage file, strikes are taken to be complete while the method's input runs."""
    if source in TABLES:
        return _table(source, files)
    if files.points is None:
        raise InputError(
            f"give --{'stations' if source == 'mills' else 'points'}, a table of name, lat and lon"
        )
    paths = files.paths if source == "strikes" else files.strikes
    records = Records(
        strikes=read_all_strikes(paths, files.options),
        places=read_places(files.points, files.options),
    )
    refuse_swapped(records.strikes, list(records.places.values()))
    if source == "strikes":
        covered = _runs(records.strikes.time_s, np.inf)
    elif source == "mills":
        mills = read_all_mills(expand(files.paths, "mills", files.options), files.options)
        if unplaced := [mill.station for mill in mills if mill.station not in records.places]:
            raise InputError(f"{files.points}: has no position for mill {unplaced[0]}")
        series = minute_table({mill.station: period_means(mill, 60) for mill in mills})
        records, covered = replace(records, series=series), _runs(series.time_s, HOUR_S)
    else:
        kind, layers = LAYERS[source]
        grid = grid_around(list(records.places.values()))
        maps = stacked(on_grid(frames_of(kind, files.paths, files.options), grid), layers, grid)
        if not len(maps.time_s):
            what = "radar on nine heights" if source == "volumes" else f"{kind} data"
            raise InputError(f"{files.paths[0]}: holds no {what} near the points")
        records, covered = replace(records, maps=maps), _runs(maps.time_s, HOUR_S)
    if files.coverage:
        covered = np.reshape(read_coverage(files.coverage, files.options), (-1, 2))
    return replace(records, covered=covered)


def _table(source: InputKind, files: ModelFiles) -> Records:
    if len(files.paths) != 1 or files.points or files.strikes or files.coverage:
        raise InputError("this method reads one table, which also holds its lightning")
    path = files.paths[0]
    if source == "reports":
        return Records(read_metars(path, files.options))
    series = read_series(path, files.options, count=files.count, inputs=files.inputs)
    if not len(series.time_s):
        raise InputError(f"{path}: no rows below the header")
    if source == "months" and not np.diff(month_number(series.time_s)).all():
        raise InputError(f"{path}: has several rows in one month, and this method takes one")
    return Records(series)


def _runs(time_s: Floats, longest_gap_s: float) -> Floats:
    breaks = np.flatnonzero(np.diff(time_s) > longest_gap_s) + 1
    return np.reshape([run[[0, -1]] for run in np.split(time_s, breaks) if len(run)], (-1, 2))
