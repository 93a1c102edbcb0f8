"""Training the nowcaster, and the onset network that shares its shape."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from fulmen_models.gridded.training import Arrays, save_model, turned_batch
from fulmen_models.model import Manifest
from fulmen_models.nowcast import features as nowcast
from fulmen_models.nowcast.network import RING_NEARNESS, HazardNetwork, NowcastNetwork
from fulmen_models.nowcast.strike_archive import Example
from fulmen_models.trainer.loop import Schedule, train

BATCH = 16


def log_loss(network: nn.Module, frames: Tensor, context: Tensor, struck: Tensor) -> Tensor:
    """Unweighted, so that its minimum is a calibrated probability."""
    chance = network(frames, context)
    each = -torch.log(torch.where(struck > 0, chance, 1 - chance) + 1e-6)
    return (each * struck.isfinite()).mean()


def fit_hazard(examples: Sequence[Example], width: int, schedule: Schedule) -> HazardNetwork:
    def draw(rng: np.random.Generator) -> Arrays:
        chosen = [examples[index] for index in rng.integers(len(examples), size=BATCH)]
        return turned_batch([(one.frames, one.context, one.struck) for one in chosen], rng)

    channels = examples[0].frames.shape[1], len(examples[0].context)
    return train(lambda: HazardNetwork(*channels, width), draw, log_loss, schedule)


def fit_ring(network: NowcastNetwork, examples: Sequence[Example]) -> None:
    """A logistic regression for each horizon, on a sample of the cells where the ring counts."""
    frames, context, struck = (
        torch.as_tensor(np.stack([maps[..., ::4, ::4] for maps in column])).float()
        for column in zip(*((one.frames, one.context, one.struck) for one in examples), strict=True)
    )
    nearness = network.nearness(frames, context).movedim(1, -1)
    weights, biases = [], []
    for outcome in struck.unbind(1):
        near = outcome.isfinite() & (nearness[..., 0] > RING_NEARNESS)
        # One plain miss and one plain hit keep the fit defined on the smallest archive.
        fit = LogisticRegression().fit(
            np.r_[[[0, 0], [1, 1]], nearness[near].numpy()], np.r_[0, 1, outcome[near].numpy()]
        )
        weights.append(fit.coef_.reshape(2, 1, 1))
        biases.append(fit.intercept_.item())
    fitted = {"weight": torch.as_tensor(np.array(weights)), "bias": torch.as_tensor(biases)}
    network.ring.load_state_dict(fitted)


def hazard_manifest(
    task: str, version: int, channels: list[str], cadence_s: float, until_s: float | None = None
) -> Manifest:
    return Manifest(
        task=task,
        feature_version=version,
        channels=channels,
        units=["1"] * len(channels),
        cadence_s=cadence_s,
        horizons_s=list(nowcast.HORIZONS_S),
        trained_until_s=until_s,
    )


def train_nowcast(
    examples: Sequence[Example], width: int, schedule: Schedule, folder: Path
) -> None:
    channels = [*nowcast.FRAME_CHANNELS, *nowcast.CONTEXT_CHANNELS]
    until_s = max(one.time_s for one in examples) + nowcast.HORIZONS_S[-1]
    manifest = hazard_manifest(
        "nowcast", nowcast.FEATURE_VERSION, channels, nowcast.FRAME_S, until_s
    )
    network = NowcastNetwork(width)
    network.learnt = fit_hazard(examples, width, schedule)
    fit_ring(network, examples)
    save_model(network, width, examples[0].inputs, manifest, folder)
