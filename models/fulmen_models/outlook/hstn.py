"""HSTN (Geng et al., 2020): LightNet's plan with a third encoder, for weather stations."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from fulmen_models.gridded.convlstm import Encoder
from fulmen_models.gridded.wrf import WRF_CHANNELS
from fulmen_models.outlook.features import LIGHTNING_CHANNELS, STATION_CHANNELS
from fulmen_models.outlook.lightnet import KERNELS, OBSERVED_FEATURES, OBSERVED_HIDDEN, Decoder
from fulmen_models.outlook.network import Outlook, initialise

REACH_CELLS = 12


class GaussianDiffusion(nn.Module):
    """Makes scattered readings dense: each spreads as a Gaussian whose width is learnt.

    Channel 0 marks the stations. It becomes how well each cell is observed, and the others become
    weighted means that fade to zero far from any station.
    """

    def __init__(self, sigma_cells: float = 3.0) -> None:
        super().__init__()
        self.log_sigma = nn.Parameter(torch.tensor(math.log(sigma_cells)))

    def forward(self, sparse: Tensor) -> Tensor:
        offsets = torch.arange(-REACH_CELLS, REACH_CELLS + 1, device=sparse.device)
        bell = torch.exp(-0.5 * (offsets / self.log_sigma.exp()) ** 2)
        channels = len(STATION_CHANNELS)
        dense = sparse.flatten(0, 1)
        for shape, padding in (((-1, 1), (REACH_CELLS, 0)), ((1, -1), (0, REACH_CELLS))):
            kernel = bell.reshape(1, 1, *shape).repeat(channels, 1, 1, 1)
            dense = functional.conv2d(dense, kernel, padding=padding, groups=channels)
        return (dense / (dense[:, :1] + 0.1)).reshape_as(sparse)


class Hstn(Outlook):
    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.diffusion = GaussianDiffusion()
        self.wrf = Encoder(len(WRF_CHANNELS), width, 2 * width, KERNELS)
        self.observed, self.stations = (
            Encoder(len(channels), OBSERVED_FEATURES, OBSERVED_HIDDEN, KERNELS)
            for channels in (LIGHTNING_CHANNELS, STATION_CHANNELS)
        )
        self.decoder = Decoder(2 * width + 2 * OBSERVED_HIDDEN, width)
        initialise(self)

    def logits(self, wrf: Tensor, lightning: Tensor, stations: Tensor) -> Tensor:
        encoded = self.wrf(wrf), self.observed(lightning), self.stations(self.diffusion(stations))
        logits: Tensor = self.decoder([states[-1] for states in encoded], lightning[:, -1, 1:])
        return logits
