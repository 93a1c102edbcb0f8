import functools
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.svm import SVC, SVR

from fulmen_core.errors import InputError
from fulmen_models.registry import methods
from fulmen_models.scoring.probability import average_precision, brier
from fulmen_models.survey.features.monthly import eemd
from fulmen_models.survey.prediction import MethodModel, samples_of
from fulmen_models.survey.training.estimators import fitted, mean_graph
from fulmen_models.survey.training.study import Study, examples_of
from support.planted import planted

pytestmark = pytest.mark.methods

STEPS = {"johari": 150, "brodehl": 30, "bao": 80, "essa": 150, "lu": 40, "guastavino": 60}


@functools.cache
def examples(name):
    method = replace(methods()[name], steps=STEPS.get(name, 0))
    return examples_of(method, planted(method.source))


def skill(name, trial):
    """0 for guessing and 1 for a perfect forecast."""
    if methods()[name].is_count:
        return 1 - np.mean((trial.values - trial.truth) ** 2) / trial.truth.var()
    chance = trial.truth.mean()
    return (average_precision(trial.values, trial.truth) - chance) / (1 - chance)


@pytest.mark.parametrize("name", methods())
def test_it_learns_a_planted_signal(name, tmp_path):
    trial = Study(name, examples(name), {}).run(tmp_path)
    assert skill(name, trial) > 0.6
    if not methods()[name].is_count:
        assert brier(trial.values, trial.truth) < trial.truth.var()


@pytest.mark.parametrize("name", methods())
def test_it_fails_on_shuffled_labels(name, tmp_path):
    shuffled = np.random.default_rng(0).permutation(examples(name).truth)
    trial = Study(name, replace(examples(name), truth=shuffled), {}).run(tmp_path)
    assert skill(name, trial) < 0.3


def with_another_future(records, now_s):
    """Everything that is known after `now_s` is changed."""
    series, maps = records.series, records.maps
    late = series.time_s > now_s
    series = replace(
        series,
        columns={name: values + 7 * late for name, values in series.columns.items()},
        counts=series.counts + 7 * late if len(series.counts) else series.counts,
    )
    if maps:
        maps = replace(maps, values=maps.values - 7 * (maps.time_s > now_s)[:, None, None, None])
    return replace(records, series=series, maps=maps, strikes=records.strikes.between(0, now_s))


@pytest.mark.parametrize(
    "method", {m.features: m for m in methods().values()}.values(), ids=lambda m: m.features
)
def test_no_predictor_sees_the_future(method):
    records = planted(method.source)
    before = samples_of(method, records)
    now_s = before.time_s[len(before) // 2]
    # A month's row is stamped with its start and known at its end.
    changed = with_another_future(records, now_s - (method.source == "months"))
    after = samples_of(method, changed)
    for part in ("time_s", "inputs", "plain"):
        past = [getattr(one[one.time_s <= now_s], part) for one in (before, after)]
        np.testing.assert_array_equal(*past)
    assert not np.array_equal(before.inputs, after.inputs)


def test_the_scored_storms_play_no_part_in_the_model(tmp_path):
    first = examples("moon")
    Study("moon", first, {}).run(tmp_path / "first")
    model = MethodModel("moon", tmp_path / "first")
    inputs = first.samples.inputs.copy()
    scored = first.samples.time_s > model.manifest.trained_until_s
    inputs[scored] *= -1
    second = replace(first, samples=replace(first.samples, inputs=inputs))
    Study("moon", second, {}).run(tmp_path / "second")
    assert scored.sum() > 50
    assert MethodModel("moon", tmp_path / "second").manifest == model.manifest


def test_bao_says_at_which_end_of_the_network_the_stroke_falls(tmp_path):
    Study("bao", examples("bao"), {}).run(tmp_path)
    stormy = examples("bao")[examples("bao").events]
    east_km = MethodModel("bao", tmp_path).predict(stormy.samples)[:, 1]
    assert np.median(abs(east_km - stormy.truth[:, 1])) < 3 < abs(stormy.truth[:, 1]).min()


def test_eemd_parts_a_fast_wave_from_a_slow_one():
    fast, slow = (np.sin(2 * np.pi * np.arange(120) / months) for months in (3, 40))
    modes = eemd((fast + slow)[None])[:, 0]
    assert modes.sum(axis=0) == pytest.approx(fast + slow)
    assert np.corrcoef(modes[0], fast)[0, 1] > 0.95
    assert np.corrcoef(modes[2:].sum(axis=0), slow)[0, 1] > 0.95


@pytest.mark.parametrize(
    ("estimator", "score"),
    [
        (SVC(), lambda fit, x: fit.decision_function(x)),
        (SVR(), lambda fit, x: fit.predict(x)),
        (RandomForestClassifier(5), lambda fit, x: fit.predict_proba(x)[:, 1]),
        (GradientBoostingClassifier(n_estimators=5), lambda fit, x: fit.predict_proba(x)[:, 1]),
    ],
)
def test_the_graph_gives_what_the_estimator_gives(estimator, score):
    days = examples("moon")
    session = onnxruntime.InferenceSession(mean_graph([fitted(estimator, days)] * 2))
    [values] = session.run(None, {"x": days.inputs})
    assert values[:, 0] == pytest.approx(score(estimator, days.inputs), abs=1e-3)


def test_too_few_storms_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"hold 2 storm"):
        Study("bao", examples("bao")[np.arange(240)], {}).run(tmp_path)
