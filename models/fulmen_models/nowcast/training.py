"""Training the nowcast network."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from fulmen_models.gridded.hazard_training import BATCH, fit_hazard, hazard_manifest
from fulmen_models.gridded.next_hour import HORIZONS_S, Example
from fulmen_models.gridded.training import save_model
from fulmen_models.nowcast.features import (
    CONTEXT_CHANNELS,
    FEATURE_VERSION,
    FRAME_CHANNELS,
    FRAME_S,
)
from fulmen_models.nowcast.network import RING_NEARNESS, NowcastNetwork
from fulmen_models.nowcast.strike_archive import StrikeArchive
from fulmen_models.trainer.loop import Schedule

# Training sees each example this often, turned differently, unless that takes too many examples.
VIEWS, MAX_EXAMPLES = 4, 20_000


def draw_examples(archive: StrikeArchive, steps: int) -> list[Example]:
    rng = np.random.default_rng(0)
    return [archive.example(rng) for _ in range(min(steps * BATCH // VIEWS, MAX_EXAMPLES))]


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


def train_nowcast(
    examples: Sequence[Example], width: int, schedule: Schedule, folder: Path
) -> None:
    channels = [*FRAME_CHANNELS, *CONTEXT_CHANNELS]
    until_s = max(one.time_s for one in examples) + HORIZONS_S[-1]
    manifest = hazard_manifest("nowcast", FEATURE_VERSION, channels, FRAME_S, until_s)
    network = NowcastNetwork(width)
    network.learnt = fit_hazard(examples, width, schedule)
    fit_ring(network, examples)
    save_model(network, width, examples[0].inputs, manifest, folder)
