"""Schön et al.: gradient boosting on the error that optical flow makes."""

from sklearn.ensemble import GradientBoostingClassifier

from fulmen_models.survey.training.estimators import undersampled
from fulmen_models.survey.training.examples import Examples


def boosting(examples: Examples) -> bytes:
    return undersampled(
        lambda seed: GradientBoostingClassifier(
            max_depth=4, min_samples_leaf=20, subsample=0.5, max_features=0.3, random_state=seed
        ),
        examples,
        subsets=2,
    )
