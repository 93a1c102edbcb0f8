"""Bao et al.: a sparse autoencoder, a residual CNN for the chance, and an MLP for position."""

import torch
from torch import Tensor, nn

from fulmen_models.survey.features.mills import MINUTES
from fulmen_models.survey.training.examples import Examples
from fulmen_models.survey.training.networks import fitted, graph

SPARSITY, SPARSITY_WEIGHT = 0.1, 0.02
POSITION_KM = 15.0


def _autoencoder() -> nn.Sequential:
    return nn.Sequential(nn.Linear(MINUTES, MINUTES), nn.Sigmoid(), nn.Linear(MINUTES, MINUTES))


def _sparse_loss(autoencoder: nn.Sequential, image: Tensor, _: Tensor) -> Tensor:
    """Squared error, and the KL divergence of each unit's mean activity from `SPARSITY`."""
    activity = autoencoder[:2](image[:, 0]).mean(dim=(0, 1)).float()
    divergence: Tensor = SPARSITY * (SPARSITY / activity).log()
    divergence += (1 - SPARSITY) * ((1 - SPARSITY) / (1 - activity)).log()
    error = nn.functional.mse_loss(autoencoder(image[:, 0]), image[:, 0])
    return error + SPARSITY_WEIGHT * divergence.mean()


class ResidualBlock(nn.Module):
    """The main branch halves the image by a 3 x 3 convolution, the shortcut by 2 x 2 pooling."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.main = nn.Sequential(
            *(nn.Conv2d(before, after, 3, 2, 1), nn.BatchNorm2d(after), nn.ReLU()),
            *(nn.Conv2d(after, after, 3, 1, 1), nn.BatchNorm2d(after)),
        )
        self.shortcut = nn.Sequential(nn.MaxPool2d(2, ceil_mode=True), nn.Conv2d(before, after, 1))

    def forward(self, image: Tensor) -> Tensor:
        return torch.relu(self.main(image) + self.shortcut(image))


class MillNetwork(nn.Module):
    def __init__(self, encoder: nn.Module, stations: int) -> None:
        super().__init__()
        self.encoder = encoder.requires_grad_(False)
        self.cnn = nn.Sequential(ResidualBlock(2, 8), ResidualBlock(8, 16))
        self.judge = nn.Sequential(nn.Dropout(0.3), nn.Linear(16, 1))
        self.locate = nn.Sequential(
            *(nn.Dropout(0.3), nn.Linear(stations, 32), nn.ReLU()),
            *(nn.Linear(32, 16), nn.ReLU(), nn.Linear(16, 2)),
        )

    def forward(self, image: Tensor) -> Tensor:
        field, present = image[:, 0], image[:, 1]
        # A silent mill is left blank, or the set of running mills would identify the storm.
        code = (self.encoder(field) - self.encoder(torch.zeros_like(field))) * present[..., -1:]
        logit = self.judge(self.cnn(torch.stack([code, code.abs()], dim=1)).mean(dim=(2, 3)))
        return torch.cat([logit, POSITION_KM * self.locate(field[..., -5:].abs().mean(2))], dim=1)


def _loss(network: nn.Module, image: Tensor, truth: Tensor) -> Tensor:
    output = network(image)
    miss: Tensor = (output[:, 1:] - truth[:, 1:].nan_to_num()) * truth[:, :1] / POSITION_KM
    judged = nn.functional.binary_cross_entropy_with_logits(output[:, 0], truth[:, 0])
    return judged + miss.square().mean()


def network(examples: Examples) -> bytes:
    encoder = fitted(_autoencoder, examples, _sparse_loss)[:2]
    stations = len(examples.samples.channels)
    return graph(fitted(lambda: MillNetwork(encoder, stations), examples, _loss), examples)
