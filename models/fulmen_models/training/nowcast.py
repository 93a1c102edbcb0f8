"""Training the nowcaster, and the onset network that shares its shape."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from fulmen_models.features import nowcast
from fulmen_models.networks.nowcaster import Nowcaster
from fulmen_models.runtime.model import Manifest
from fulmen_models.training.gridded import Arrays, save_model, turned_batch
from fulmen_models.training.strike_archive import Example
from fulmen_models.training.trainer import Schedule, train

BATCH = 16


def log_loss(network: nn.Module, frames: Tensor, context: Tensor, struck: Tensor) -> Tensor:
    """Unweighted, so that its minimum is a calibrated probability."""
    chance = network(frames, context)
    each = -torch.log(torch.where(struck > 0, chance, 1 - chance) + 1e-6)
    return (each * struck.isfinite()).mean()


def fit_hazard(
    examples: Sequence[Example], width: int, schedule: Schedule, manifest: Manifest, folder: Path
) -> None:
    def draw(rng: np.random.Generator) -> Arrays:
        chosen = [examples[index] for index in rng.integers(len(examples), size=BATCH)]
        return turned_batch([(one.frames, one.context, one.struck) for one in chosen], rng)

    frames, context = examples[0].frames, examples[0].context
    network = train(
        lambda: Nowcaster(frames.shape[1], len(context), width), draw, log_loss, schedule
    )
    save_model(network, width, {"frames": frames, "context": context}, manifest, folder)


def train_nowcast(
    examples: Sequence[Example], width: int, schedule: Schedule, folder: Path
) -> None:
    channels = [*nowcast.FRAME_CHANNELS, *nowcast.CONTEXT_CHANNELS]
    manifest = Manifest(
        task="nowcast",
        feature_version=nowcast.FEATURE_VERSION,
        channels=channels,
        units=["1"] * len(channels),
        cadence_s=nowcast.FRAME_S,
        horizons_s=list(nowcast.HORIZONS_S),
        trained_until_s=max(one.time_s for one in examples) + nowcast.HORIZONS_S[-1],
    )
    fit_hazard(examples, width, schedule, manifest, folder)
