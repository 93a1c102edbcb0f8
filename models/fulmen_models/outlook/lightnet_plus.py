"""LightNet+ (Zhou et al., 2022): each hour sees WRF's hours before and after it, near and far."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fulmen_models.gridded.convlstm import ConvLSTM, Encoder
from fulmen_models.gridded.wrf import WRF_CHANNELS
from fulmen_models.outlook.features import LIGHTNING_CHANNELS
from fulmen_models.outlook.network import Outlook, initialise, upsampler


class NonLocalFusion(nn.Module):
    """Attention in two stages, so its cost is linear in area: gather summaries, then share them."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.merge = nn.Conv2d(inputs, width, 1)
        self.attention = nn.Conv2d(width, 3 * width, 1)

    def forward(self, trends: Tensor) -> Tensor:
        local = torch.relu(self.merge(trends))
        values, gather, share = self.attention(local).flatten(2).chunk(3, 1)
        summaries = values @ gather.softmax(2).transpose(1, 2)
        fused: Tensor = local + (summaries @ share.softmax(1)).reshape_as(local)
        return fused


class DeformableConv(nn.Module):
    """A 3 x 3 convolution whose taps move by learnt offsets (Dai et al., 2017)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.offsets = nn.Conv2d(width, 18, 3, padding=1)
        self.taps = nn.Conv2d(9 * width, width, 1)
        square = torch.cartesian_prod(*[torch.tensor([-1.0, 0, 1])] * 2).flip(1)
        self.offsets.weight.data.zero_()
        self.offsets.bias = nn.Parameter(square.flatten())

    def forward(self, x: Tensor) -> Tensor:
        batch, _, rows, columns = x.shape
        across, down = self.offsets(x).float().reshape(batch, 9, 2, rows, columns).unbind(2)
        across = (across + torch.arange(columns, device=x.device) + 0.5) / columns
        down = (down + torch.arange(rows, device=x.device)[:, None] + 0.5) / rows
        places = 2 * torch.stack([across, down], -1).flatten(1, 2) - 1
        sampled = functional.grid_sample(x.float(), places, align_corners=False)
        mixed: Tensor = self.taps(sampled.reshape(batch, -1, rows, columns))
        return mixed


class LightNetPlus(Outlook):
    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.observed = Encoder(len(LIGHTNING_CHANNELS), width // 2, width)
        self.forwards, self.backwards = (Encoder(len(WRF_CHANNELS), width, width) for _ in range(2))
        self.fusion = NonLocalFusion(3 * width, width)
        self.cell = ConvLSTM(width, width)
        self.head = upsampler(width)
        initialise(self)
        self.deformable = DeformableConv(width)

    def logits(self, wrf: Tensor, lightning: Tensor) -> Tensor:
        state = self.observed(lightning)[-1]
        before, after = self.forwards(wrf), self.backwards(wrf.flip(1))[::-1]
        hours = []
        for (past, _), (future, _) in zip(before, after, strict=True):
            state = self.cell(self.fusion(torch.cat([state[0], past, future], 1)), state)
            hours.append(self.head(torch.relu(self.deformable(state[0]))))
        return torch.cat(hours, 1)
