"""Brodehl et al.: a U-Net of ResNet-v2 blocks over time, rows and columns."""

import torch
from torch import Tensor, nn

from fulmen_models.survey.features.patches import CENTRE
from fulmen_models.survey.training.examples import Examples
from fulmen_models.survey.training.networks import fitted, graph

WIDTHS = (6, 12, 16)
HALVED = (1, 2, 2)


class UNetBlock(nn.Module):
    """Pre-activation, with instance normalisation; a stride takes the place of pooling."""

    def __init__(self, before: int, after: int, stride: tuple[int, int, int] = (1, 1, 1)) -> None:
        super().__init__()
        self.shortcut = nn.Conv3d(before, after, stride, stride)
        self.residual = nn.Sequential(
            *(nn.InstanceNorm3d(before, eps=0.1, affine=True), nn.ReLU()),
            nn.Conv3d(before, after, 3, stride, 1),
            *(nn.InstanceNorm3d(after, eps=0.1, affine=True), nn.ReLU()),
            nn.Conv3d(after, after, (1, 3, 3), padding=(0, 1, 1)),
        )

    def forward(self, maps: Tensor) -> Tensor:
        summed: Tensor = self.shortcut(maps) + self.residual(maps)
        return summed


class UNet(nn.Module):
    """Learns from the whole map, and gives its centre once trained."""

    def __init__(self, frames: int) -> None:
        super().__init__()
        fine, middle, coarse = WIDTHS
        self.stem = nn.Conv3d(1, fine, (1, 3, 3), padding=(0, 1, 1))
        self.down = nn.ModuleList(
            [UNetBlock(fine, middle, HALVED), UNetBlock(middle, coarse, HALVED)]
        )
        self.up = nn.ModuleList(
            [UNetBlock(coarse + middle, middle), UNetBlock(middle + fine, fine)]
        )
        self.head = nn.Sequential(nn.ReLU(), nn.Conv3d(fine, 1, (frames, 1, 1)))

    def forward(self, frames: Tensor) -> Tensor:
        maps, skipped = self.stem(frames), []
        for block in self.down:
            skipped.append(maps)
            maps = block(maps)
        for block in self.up:
            maps = nn.functional.interpolate(maps, scale_factor=HALVED, mode="trilinear")
            maps = block(torch.cat([maps, skipped.pop()], dim=1))
        logits: Tensor = self.head(maps)
        return logits.flatten(1) if self.training else logits[:, 0, :, CENTRE, CENTRE]


def _loss(network: nn.Module, frames: Tensor, truth: Tensor) -> Tensor:
    return nn.functional.binary_cross_entropy_with_logits(network(frames), truth[:, 1:])


def u_net(examples: Examples) -> bytes:
    frames = examples.samples.inputs.shape[2]
    return graph(fitted(lambda: UNet(frames), examples, _loss, batch=16), examples)
