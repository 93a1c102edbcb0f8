"""What the networks for hours 1 to 6 have in common."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from fulmen_models.gridded.convlstm import ConvLSTM

QUIET_LOGIT = -3.0
OPEN_GATE = 2.0


class Outlook(nn.Module):
    """Inputs are (batch, hour, channel, row, column): WRF's hours ahead, and the hours past.

    In training it gives logits. Otherwise it gives the chance of lightning in each hour, through
    a `calibration` (scale and shift) that undoes the loss's weighting.
    """

    calibration: Tensor
    logits: Callable[..., Tensor]

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))

    def forward(self, *inputs: Tensor) -> Tensor:
        logits = self.logits(*inputs).float() + QUIET_LOGIT
        if self.training:
            return logits
        return torch.sigmoid(self.calibration[0] * logits + self.calibration[1])


def initialise(network: nn.Module) -> None:
    """He's weights and open forget gates.

    Under torch's defaults a storm fades on its way through twelve recurrent steps, and a short
    training learns nothing from WRF.
    """
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            nn.init.kaiming_normal_(layer.weight)
            nn.init.zeros_(layer.get_parameter("bias"))
    for cell in network.modules():
        if isinstance(cell, ConvLSTM):
            nn.init.constant_(cell.gates.get_parameter("bias").chunk(4)[2], OPEN_GATE)


def upsampler(width: int) -> nn.Module:
    """From a hidden state to a logit on the full grid."""
    return nn.Sequential(
        nn.ConvTranspose2d(width, width, 7, 2, padding=3, output_padding=1),
        nn.ReLU(),
        nn.Conv2d(width, 1, 1),
    )
