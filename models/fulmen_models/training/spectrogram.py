"""Writing a spectrogram CNN to a model folder."""

from pathlib import Path

import torch

from fulmen_models.features.spectra import Floats
from fulmen_models.networks.spectrogram import SpectrogramCNN
from fulmen_models.runtime.model import Manifest
from fulmen_models.training.export import export


def export_classifier(
    network: SpectrogramCNN, example: Floats, manifest: Manifest, folder: Path
) -> Manifest:
    return export(
        network,
        {"spectrogram": torch.from_numpy(example)},
        ["probabilities"],
        free_axes={"spectrogram": {0: "batch"}, "probabilities": {0: "batch"}},
        manifest=manifest,
        folder=folder,
    )
