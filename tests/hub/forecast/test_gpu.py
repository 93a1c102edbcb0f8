"""torch must agree with ONNX Runtime: to rounding on a CPU, and to half precision on a GPU."""

import shutil

import numpy as np
import pytest
import torch

from fulmen_core.errors import InputError
from fulmen_hub.forecast.devices import load_model
from fulmen_hub.forecast.gpu import TorchModel
from fulmen_models.model import shipped
from fulmen_models.nowcast.prediction import Nowcaster
from fulmen_models.onset.simulation import nowcast_scene
from fulmen_models.outlook.prediction import outlook
from fulmen_models.outlook.simulation import outlook_scene
from fulmen_models.outlook.training import outlook_example, train_outlook
from fulmen_models.registry import outlook_networks
from fulmen_models.trainer.loop import Schedule

TOLERANCE = 0.02 if torch.cuda.is_available() else 1e-4


def test_nowcasts_agree_for_a_batch_and_again_for_the_next():
    rng, in_onnx, in_torch = np.random.default_rng(0), Nowcaster(), Nowcaster(load=TorchModel)
    for _ in range(2):
        scenes = [nowcast_scene(rng) for _ in range(3)]
        expected, found = ([made.values for made in run(scenes)] for run in (in_onnx, in_torch))
        assert np.max(expected) > 0.5
        np.testing.assert_allclose(found, expected, atol=TOLERANCE)


@pytest.mark.parametrize("task", outlook_networks())
def test_outlooks_agree_on_a_grid_of_another_size_than_they_were_trained_on(task, tmp_path):
    scene = outlook_scene(np.random.default_rng(0))
    smaller = [maps[..., 4:28, 8:28] for maps in outlook_example(scene, task)]
    train_outlook(task, [smaller], 4, Schedule(steps=3), tmp_path)
    expected, found = outlook(scene, {task: tmp_path}), outlook(scene, {task: tmp_path}, TorchModel)
    assert (found.kind, found.inputs) == ("outlook", outlook_networks()[task].inputs)
    np.testing.assert_allclose(found.values, expected.values, atol=TOLERANCE)


def test_torch_refuses_nan_and_weights_of_another_model(tmp_path):
    with pytest.raises(ValueError, match="not finite"):
        TorchModel("echo", 1).run(frames=np.full((1, 4, 2, 8, 8), np.nan))
    shutil.copytree(shipped("nowcast"), tmp_path, dirs_exist_ok=True)
    shutil.copy(shipped("onset") / "weights.safetensors", tmp_path)
    with pytest.raises(InputError, match="not the weights of nowcast@"):
        TorchModel("nowcast", 1, tmp_path)


def test_auto_takes_torch_only_with_a_gpu():
    model = load_model("echo", 1, None, device="auto")
    assert isinstance(model, TorchModel) == torch.cuda.is_available()
