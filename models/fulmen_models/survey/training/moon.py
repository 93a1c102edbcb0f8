"""Moon and Kim: days without lightning undersampled, then an SVM or a random forest."""

from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from fulmen_models.survey.training.estimators import undersampled
from fulmen_models.survey.training.examples import Examples


def machines(examples: Examples) -> bytes:
    return undersampled(lambda _: make_pipeline(StandardScaler(), SVC()), examples, subsets=2)


def forests(examples: Examples) -> bytes:
    return undersampled(
        lambda seed: RandomForestClassifier(40, min_samples_leaf=10, random_state=seed),
        examples,
        subsets=2,
    )
