"""Batches and saving, for training any gridded network."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from fulmen_models.gridded.weights import save_network
from fulmen_models.model import Manifest
from fulmen_models.trainer.export import export
from fulmen_models.trainer.loop import rank

Arrays = Sequence[NDArray[Any]]


def turned_batch(examples: Sequence[Arrays], rng: np.random.Generator) -> list[NDArray[np.float32]]:
    """The examples' arrays stacked, under one random quarter turn and mirroring."""
    quarters, step = int(rng.integers(4)), rng.choice([-1, 1])
    return [
        np.ascontiguousarray(np.rot90(np.stack(column), quarters, (-2, -1))[..., ::step], "f4")
        for column in zip(*examples, strict=True)
    ]


def save_model(
    network: torch.nn.Module,
    width: int,
    example: Mapping[str, NDArray[Any]],
    manifest: Manifest,
    folder: Path,
) -> None:
    """ONNX for any batch and size of grid, and the same weights for torch."""
    if rank():
        return
    tensors = {name: torch.as_tensor(array[None]).float() for name, array in example.items()}
    axes = {name: {0: "batch", x.ndim - 2: "y", x.ndim - 1: "x"} for name, x in tensors.items()}
    manifest = export(network, tensors, ["maps"], free_axes=axes, manifest=manifest, folder=folder)
    save_network(network, width, manifest, folder)
