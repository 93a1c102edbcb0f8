"""Writing a spectrogram CNN to a model folder."""

from pathlib import Path

import torch

from fulmen_models.audio import Signal32
from fulmen_models.model import Manifest
from fulmen_models.signals.network import SpectrogramCNN
from fulmen_models.trainer.export import export


def export_classifier(
    network: SpectrogramCNN, example: Signal32, manifest: Manifest, folder: Path
) -> Manifest:
    return export(
        network,
        {"spectrogram": torch.from_numpy(example)},
        ["probabilities"],
        free_axes={"spectrogram": {0: "batch"}, "probabilities": {0: "batch"}},
        manifest=manifest,
        folder=folder,
    )
