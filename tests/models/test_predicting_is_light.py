"""A station has no torch, and help must not wait for NumPy."""

import subprocess
import sys

from fulmen_models.registry import MODELS

PREDICT = """
import numpy as np

from fulmen_models import model
from fulmen_models.anomaly.features import HISTORY
from fulmen_models.anomaly.prediction import AnomalyScorer
from fulmen_models.field.features import HISTORY_MINUTES
from fulmen_models.field.prediction import FieldForecaster
from fulmen_models.nowcast.prediction import Nowcaster
from fulmen_models.onset.simulation import nowcast_scene
from fulmen_models.sferic.prediction import SfericModel
from fulmen_models.thunder.features import BANDS
from fulmen_models.thunder.prediction import ThunderModel

run = model.Model.run
model.Model.run = lambda self, **inputs: print(self.manifest.task) or run(self, **inputs)

FieldForecaster().probability(np.ones((1, HISTORY_MINUTES), "f4"))
list(AnomalyScorer().add([0.0], np.ones((1, HISTORY + 1), "f4")))
ThunderModel().probability(np.ones((10, BANDS), "f4"))
SfericModel().probability(np.random.default_rng(0).random(8000, "f4"), 16_000)
Nowcaster()([nowcast_scene(np.random.default_rng(0))])
"""


def printed_and_imported(code):
    listing = "\nimport sys; print(*{name.partition('.')[0] for name in sys.modules})"
    output = subprocess.check_output([sys.executable, "-c", code + listing], text=True)
    *printed, imported = output.splitlines()
    return set(printed), set(imported.split())


def test_each_shipped_model_predicts_without_a_training_library():
    ran, imported = printed_and_imported(PREDICT)
    assert ran == {name for name, entry in MODELS.items() if entry.shipped}
    assert not imported & {"librosa", "onnx", "safetensors", "sklearn", "torch"}


def test_listing_the_models_imports_none_of_their_code():
    _, imported = printed_and_imported("import fulmen.commands.predict, fulmen.commands.train")
    assert not imported & {"numpy", "onnxruntime"}
