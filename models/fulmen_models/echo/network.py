"""Shi's encoding and forecasting ConvLSTMs, for radar echo."""

import torch
from torch import Tensor, nn

from fulmen_models.echo.features import AHEAD, CHANNELS
from fulmen_models.gridded.convlstm import ConvLSTM, Encoder


class EchoNetwork(nn.Module):
    def __init__(self, width: int = 16) -> None:
        super().__init__()
        self.encoder = Encoder(len(CHANNELS), width // 2, width)
        self.surroundings = nn.Conv2d(width, width // 2, 3, padding=3, dilation=3)
        self.forecaster = ConvLSTM(width // 2, width)
        self.head = nn.Sequential(nn.Conv2d(width, 8, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, frames: Tensor) -> Tensor:
        """Each map ahead keeps a share of the newest frame's detail and adds new echo."""
        state = self.encoder(frames)[-1]
        around = torch.relu(self.surroundings(state[0]))
        ahead = []
        for _ in range(AHEAD):
            state = self.forecaster(around, state)
            kept, grown = self.head(state[0]).float().unbind(1)
            ahead.append(torch.sigmoid(kept) * frames[:, -1, 1] + grown)
        return torch.stack(ahead, 1)
