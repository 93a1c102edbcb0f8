"""Azad et al.: a forest picks the climate inputs, EEMD gives the modes, an ANN or SVM predicts."""

from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from fulmen_models.survey.training.estimators import fitted, mean_graph
from fulmen_models.survey.training.examples import Examples

CLIMATE_INPUTS = 11


def _chosen(examples: Examples) -> list[int]:
    """The climate inputs that the forest ranks highest, and the modes tied to the count."""
    inputs, count = examples.inputs, examples.truth[:, 0]
    is_climate = np.char.startswith(list(examples.samples.channels), "climate ")
    climate, modes = np.flatnonzero(is_climate), np.flatnonzero(~is_climate)
    forest = RandomForestRegressor(40, min_samples_leaf=5, max_features=0.3, random_state=0)
    importance = forest.fit(inputs[:, climate], count).feature_importances_
    correlation = np.corrcoef(inputs[:, modes].T, count)[-1, :-1]
    significant = abs(correlation) > 2 / np.sqrt(len(count))
    return [
        *map(int, climate[np.argsort(-importance)[:CLIMATE_INPUTS]]),
        *map(int, modes[significant]),
    ]


def _fit(regressor: Any, examples: Examples) -> bytes:
    select = ColumnTransformer([("chosen", StandardScaler(), _chosen(examples))])
    return mean_graph([fitted(make_pipeline(select, regressor), examples)])


def network(examples: Examples) -> bytes:
    spread = examples.truth[:, 0].std()
    return _fit(
        MLPRegressor(hidden_layer_sizes=(8,), solver="lbfgs", alpha=10 * spread, random_state=0),
        examples,
    )


def machine(examples: Examples) -> bytes:
    spread = examples.truth[:, 0].std()
    return _fit(SVR(C=spread, epsilon=0.1 * spread), examples)
