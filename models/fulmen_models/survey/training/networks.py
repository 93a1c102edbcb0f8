"""Trains a method's torch network and exports it to ONNX."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from fulmen_models.survey.training.examples import Examples
from fulmen_models.trainer.export import graph_of
from fulmen_models.trainer.loop import Loss, Schedule, train

N = TypeVar("N", bound=nn.Module)


def event_loss(network: nn.Module, inputs: Tensor, truth: Tensor) -> Tensor:
    return nn.functional.binary_cross_entropy_with_logits(network(inputs)[:, 0], truth[:, 0])


def fitted(
    build: Callable[[], N],
    examples: Examples,
    loss: Loss = event_loss,
    *,
    batch: int = 64,
    event_share: float = 0.3,
    seed: int = 0,
) -> N:
    """Events are rare, so each batch is given at least `event_share` of them."""
    events, extra = np.flatnonzero(examples.events), round(batch * event_share)

    def draw(rng: np.random.Generator) -> list[NDArray[Any]]:
        rows = np.r_[
            rng.choice(events, extra), rng.integers(len(examples.truth), size=batch - extra)
        ]
        return [x[rows].astype(np.float32) for x in (examples.samples.inputs, examples.truth)]

    return train(build, draw, loss, Schedule(steps=examples.steps, seed=seed))


def graph(network: nn.Module, examples: Examples) -> bytes:
    example = {"x": torch.from_numpy(examples[np.arange(2)].inputs)}
    return graph_of(network, example, ["y"], free_axes={"x": {0: "batch"}, "y": {0: "batch"}})
