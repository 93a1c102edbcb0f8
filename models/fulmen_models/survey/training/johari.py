"""Johari et al.: a two-layer network, trained by back-propagation on the record as it is."""

import torch
from torch import Tensor, nn

from fulmen_models.survey.training.examples import Examples
from fulmen_models.survey.training.networks import fitted, graph


class TwoLayers(nn.Module):
    def __init__(self, inputs: Tensor) -> None:
        super().__init__()
        self.centre = nn.Buffer(inputs.mean(dim=0))
        self.spread = nn.Buffer(inputs.std(dim=0).clamp_min(0.1))
        self.layers = nn.Sequential(nn.Linear(inputs.shape[1], 16), nn.Tanh(), nn.Linear(16, 1))

    def forward(self, inputs: Tensor) -> Tensor:
        logit: Tensor = self.layers((inputs - self.centre) / self.spread)
        return logit


def network(examples: Examples) -> bytes:
    inputs = torch.from_numpy(examples.inputs)
    return graph(fitted(lambda: TwoLayers(inputs), examples, batch=512, event_share=0), examples)
