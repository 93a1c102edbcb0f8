"""The ConvLSTM cell that every gridded network shares (Shi et al., 2015)."""

import torch
from torch import Tensor, nn

State = tuple[Tensor, Tensor]


class ConvLSTM(nn.Module):
    """With * a convolution and . the Hadamard product:

        g = tanh(Wxg * X + Whg * H + bg)
        i = sigmoid(Wxi * X + Whi * H + Wci . C + bi)
        f = sigmoid(Wxf * X + Whf * H + Wcf . C + bf)
        C' = f . C + i . g
        o = sigmoid(Wxo * X + Who * H + Wco . C' + bo)
        H' = o . tanh(C')

    The peephole weights Wc are one to a channel, not one to a pixel, so any size of grid will do.
    """

    def __init__(self, inputs: int, hidden: int, kernel: int = 3) -> None:
        super().__init__()
        self.hidden = hidden
        self.gates = nn.Conv2d(inputs + hidden, 4 * hidden, kernel, padding=kernel // 2)
        self.peepholes = nn.Parameter(torch.zeros(3, hidden, 1, 1))

    def forward(self, x: Tensor, state: State | None) -> State:
        """The next (H, C). No state means zeros."""
        if state is None:
            zeros = torch.zeros_like(x[:, :1]).expand(-1, self.hidden, -1, -1)
            state = zeros, zeros
        h, c = state
        g, i, f, o = self.gates(torch.cat([x, h], 1)).chunk(4, 1)
        i = torch.sigmoid(i + self.peepholes[0] * c)
        f = torch.sigmoid(f + self.peepholes[1] * c)
        c = f * c + i * torch.tanh(g)
        return torch.sigmoid(o + self.peepholes[2] * c) * torch.tanh(c), c


class Encoder(nn.Module):
    """A convolution of stride 2 on each frame, then a ConvLSTM along them."""

    def __init__(
        self, inputs: int, features: int, hidden: int, kernels: tuple[int, int] = (4, 3)
    ) -> None:
        super().__init__()
        self.stem = nn.Conv2d(inputs, features, kernels[0], 2, (kernels[0] - 1) // 2)
        self.cell = ConvLSTM(features, hidden, kernels[1])

    def forward(self, frames: Tensor) -> list[State]:
        """The state after each of `frames`, which are (batch, time, channel, row, column)."""
        states: list[State] = []
        for frame in frames.unbind(1):
            states.append(self.cell(torch.relu(self.stem(frame)), states[-1] if states else None))
        return states
