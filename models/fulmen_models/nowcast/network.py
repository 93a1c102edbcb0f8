"""The nowcaster: a ConvLSTM over recent frames, read out as a hazard for each ten minutes."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

from fulmen_models.gridded.convlstm import Encoder
from fulmen_models.nowcast.features import CONTEXT_CHANNELS, FRAME_CHANNELS, HORIZONS_S

QUIET_LOG_HAZARD = -4.0
RING_SHARE = 0.3
# The ring's share fades out below this nearness, which is 23 km from the last 15 minutes' strikes.
RING_NEARNESS = 0.1


class HazardNetwork(nn.Module):
    """Gives the chance of lightning by each horizon, which cannot fall as the horizon grows."""

    def __init__(self, frame_channels: int, context_channels: int, width: int = 16) -> None:
        super().__init__()
        self.encoder = Encoder(frame_channels, width * 3 // 4, width)
        self.join = nn.Conv2d(width + context_channels, 2 * width, 1)
        self.spread = nn.ModuleList(
            nn.Conv2d(2 * width, 2 * width, 3, padding=step, dilation=step) for step in (1, 2)
        )
        self.detail = nn.Conv2d(frame_channels + context_channels, 2 * width, 1)
        self.head = nn.Sequential(
            nn.ReLU(),
            nn.Conv2d(2 * width, 2 * width, 1),
            nn.ReLU(),
            nn.Conv2d(2 * width, len(HORIZONS_S), 1),
        )

    def forward(self, frames: Tensor, context: Tensor) -> Tensor:
        """Rows and columns must be even in number."""
        hidden, _ = self.encoder(frames)[-1]
        coarse = self.join(torch.cat([hidden, functional.avg_pool2d(context, 2)], 1))
        for layer in self.spread:
            coarse = coarse + layer(torch.relu(coarse))
        fine = functional.interpolate(coarse, scale_factor=2.0, mode="bilinear")
        fine = fine + self.detail(torch.cat([frames[:, -1], context], 1))
        hazard = functional.softplus(self.head(fine).float() + QUIET_LOG_HAZARD)
        return 1 - torch.exp(-hazard.cumsum(1))


class NowcastNetwork(nn.Module):
    """Near lightning, a soft ring rule shares the forecast with the ConvLSTM.

    Slow tropical storms spread by new cells and do not hold their course, so there a network that
    has learnt to follow motion is too sure of itself. The ring knows only distance.
    """

    def __init__(self, width: int = 16) -> None:
        super().__init__()
        self.learnt = HazardNetwork(len(FRAME_CHANNELS), len(CONTEXT_CHANNELS), width)
        self.ring = nn.Conv2d(2, len(HORIZONS_S), 1)

    @staticmethod
    def nearness(frames: Tensor, context: Tensor) -> Tensor:
        """To the strikes of the last 15 and 5 minutes."""
        recent = frames[:, -1, FRAME_CHANNELS.index("nearness")]
        return torch.stack([recent, context[:, CONTEXT_CHANNELS.index("nearness_5min")]], 1)

    def forward(self, frames: Tensor, context: Tensor) -> Tensor:
        nearness = self.nearness(frames, context)
        by_horizon = torch.sigmoid(self.ring(nearness).float()).unbind(1)
        ring = torch.stack(list(itertools.accumulate(by_horizon, torch.maximum)), 1)
        share = RING_SHARE * (nearness[:, :1] / RING_NEARNESS).clamp(max=1)
        chance: Tensor = (1 - share) * self.learnt(frames, context) + share * ring
        return chance
