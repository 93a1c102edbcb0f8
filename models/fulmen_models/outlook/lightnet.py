"""LightNet (Geng et al., 2019): two encoders whose fused state starts a decoder."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from fulmen_models.gridded.convlstm import ConvLSTM, Encoder, State
from fulmen_models.gridded.wrf import WRF_CHANNELS
from fulmen_models.outlook.features import HOURS, LIGHTNING_CHANNELS
from fulmen_models.outlook.network import QUIET_LOGIT, Outlook, initialise, upsampler

KERNELS = (7, 5)
OBSERVED_FEATURES, OBSERVED_HIDDEN = 4, 8


class Decoder(nn.Module):
    """Fuses the encoders' last states, then feeds each hour's forecast to the next."""

    def __init__(self, encoded: int, width: int) -> None:
        super().__init__()
        self.fuse_h, self.fuse_c = nn.Conv2d(encoded, width, 1), nn.Conv2d(encoded, width, 1)
        self.stem = nn.Conv2d(1, OBSERVED_FEATURES, KERNELS[0], 2, KERNELS[0] // 2)
        self.cell = ConvLSTM(OBSERVED_FEATURES, width, KERNELS[1])
        self.head = upsampler(width)

    def forward(self, states: Sequence[State], last_hour: Tensor) -> Tensor:
        h, c = (torch.cat(parts, 1) for parts in zip(*states, strict=True))
        state = self.fuse_h(h), self.fuse_c(c)
        hours = []
        for _ in range(HOURS):
            state = self.cell(torch.relu(self.stem(last_hour)), state)
            hours.append(self.head(state[0]))
            last_hour = torch.sigmoid(hours[-1] + QUIET_LOGIT)
        return torch.cat(hours, 1)


class LightNet(Outlook):
    """A `width` of 64 is the published size."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.wrf = Encoder(len(WRF_CHANNELS), width, 2 * width, KERNELS)
        self.observed = Encoder(
            len(LIGHTNING_CHANNELS), OBSERVED_FEATURES, OBSERVED_HIDDEN, KERNELS
        )
        self.decoder = Decoder(2 * width + OBSERVED_HIDDEN, width)
        initialise(self)

    def logits(self, wrf: Tensor, lightning: Tensor) -> Tensor:
        states = [self.wrf(wrf)[-1], self.observed(lightning)[-1]]
        logits: Tensor = self.decoder(states, lightning[:, -1, 1:])
        return logits
