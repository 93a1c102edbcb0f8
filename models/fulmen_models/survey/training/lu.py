"""Lu et al.: two convolutions, two poolings and three dense layers on a window of nine layers."""

from torch import nn

from fulmen_models.survey.features.patches import SIDE
from fulmen_models.survey.training.examples import Examples
from fulmen_models.survey.training.networks import fitted, graph


def _seven_layers(layers: int) -> nn.Module:
    return nn.Sequential(
        nn.Flatten(1, 2),
        *(nn.Conv2d(layers, 12, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(12, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        nn.Flatten(),
        *(nn.Linear(16 * (SIDE // 4) ** 2, 48), nn.ReLU()),
        *(nn.Linear(48, 16), nn.ReLU()),
        nn.Linear(16, 1),
    )


def network(examples: Examples) -> bytes:
    return graph(fitted(lambda: _seven_layers(len(examples.samples.channels)), examples), examples)
