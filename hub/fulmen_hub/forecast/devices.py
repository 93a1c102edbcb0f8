"""Choosing between ONNX Runtime on the CPU and torch on a GPU."""

import ctypes.util
import functools
import importlib.util
from pathlib import Path

from fulmen_models.gridded.runner import Runner
from fulmen_models.model import MANIFEST_FILE, Model, shipped


def load_model(task: str, feature_version: int, folder: Path | None, *, device: str) -> Runner:
    """Loads the model once, and again whenever the one in the folder is replaced."""
    manifest = ((folder or shipped(task)) / MANIFEST_FILE).read_bytes()
    return _load(task, feature_version, folder, device, manifest)


@functools.lru_cache(maxsize=64)
def _load(task: str, version: int, folder: Path | None, device: str, _manifest: bytes) -> Runner:
    if device == "cuda" or (device == "auto" and _has_gpu()):
        from fulmen_hub.forecast.gpu import TorchModel

        return TorchModel(task, version, folder, device)
    return Model(task, version, folder)


@functools.cache
def _has_gpu() -> bool:
    # Importing torch costs 200 MB, so look for NVIDIA's driver first.
    driver = any(map(ctypes.util.find_library, ("cuda", "nvcuda")))
    if not driver or not all(map(importlib.util.find_spec, ("torch", "safetensors"))):
        return False
    import torch

    return torch.cuda.is_available()
