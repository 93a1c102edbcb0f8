"""A trained model on disk: `model.onnx` and `manifest.json` in one folder."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

from fulmen_core.errors import InputError
from fulmen_core.settings import load_json

ONNX_FILE = "model.onnx"
MANIFEST_FILE = "manifest.json"


def shipped(task: str) -> Path:
    """The folder of the model that comes with Fulmen."""
    return Path(__file__).parent / task / "weights"


class Manifest(BaseModel, frozen=True):
    format: int = 1
    task: str
    feature_version: int
    channels: list[str]
    units: list[str]
    cadence_s: float
    horizons_s: list[float] = []
    calibration: dict[str, Any] = {}
    trained_until_s: float | None = None
    checksum: str = ""

    @property
    def version(self) -> str:
        """Identifies these exact weights in reasons and health reports."""
        return f"{self.task}@{self.checksum[:12]}"


def read_model(folder: Path) -> tuple[Manifest, bytes]:
    """The manifest and the graph, once the checksum has shown that they belong together."""
    manifest = load_json(Manifest, folder / MANIFEST_FILE)
    graph = (folder / ONNX_FILE).read_bytes()
    if hashlib.sha256(graph).hexdigest() != manifest.checksum:
        raise InputError(f"{folder / ONNX_FILE}: does not match the checksum in its manifest")
    return manifest, graph


def write_model(folder: Path, manifest: Manifest, graph: bytes) -> Manifest:
    manifest = manifest.model_copy(update={"checksum": hashlib.sha256(graph).hexdigest()})
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ONNX_FILE).write_bytes(graph)
    (folder / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=2) + "\n", "utf-8")
    return manifest


class Model:
    """The shipped model for `task`, or the one in `folder`, on one CPU thread."""

    def __init__(self, task: str, feature_version: int, folder: Path | None = None) -> None:
        folder = folder or shipped(task)
        self.manifest, graph = read_model(folder)
        if (self.manifest.task, self.manifest.feature_version) != (task, feature_version):
            raise InputError(
                f"{folder}: holds a {self.manifest.task} model for features version"
                f" {self.manifest.feature_version}, not {task} for version {feature_version}"
            )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def run(self, **inputs: ArrayLike) -> list[NDArray[np.float32]]:
        feed = {name: np.asarray(value, dtype=np.float32) for name, value in inputs.items()}
        # ONNX Runtime's LSTM turns NaN into plausible probabilities.
        for name, value in feed.items():
            if not np.isfinite(value).all():
                raise ValueError(f"{self.manifest.task} model: input {name} is not finite")
        return list(self._session.run(None, feed))
