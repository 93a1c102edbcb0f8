"""A ConvLSTM over recent frames, read out as a hazard for each ten minutes."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fulmen_models.gridded.convlstm import Encoder
from fulmen_models.gridded.next_hour import HORIZONS_S

QUIET_LOG_HAZARD = -4.0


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
