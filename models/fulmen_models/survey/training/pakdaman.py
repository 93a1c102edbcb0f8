"""Pakdaman et al.: balanced subsets, each given to a shallow network or a decision tree."""

from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fulmen_models.survey.training.estimators import undersampled
from fulmen_models.survey.training.examples import Examples

SUBSETS = 8


def networks(examples: Examples) -> bytes:
    return undersampled(
        lambda seed: make_pipeline(
            StandardScaler(),
            MLPClassifier((16,), solver="lbfgs", alpha=5.0, max_iter=60, random_state=seed),
        ),
        examples,
        SUBSETS,
    )


def trees(examples: Examples) -> bytes:
    return undersampled(
        lambda seed: DecisionTreeClassifier(min_samples_leaf=20, random_state=seed),
        examples,
        SUBSETS,
    )
