"""Guastavino et al.: a CNN feeding an LSTM, and a vote among its epochs of the best TSS."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from fulmen_models.scoring.contingency import best_threshold, contingency
from fulmen_models.survey.features.patches import SIDE
from fulmen_models.survey.training.examples import Examples
from fulmen_models.survey.training.networks import fitted, graph

EPOCHS = 5
VALIDATED_SHARE = 0.25
KEPT_SHARE_OF_BEST = 0.9


class Lrcn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cnn = nn.Sequential(
            *(nn.Conv2d(1, 8, 4, 2, 1), nn.ReLU(), nn.Conv2d(8, 12, 4, 2, 1), nn.ReLU()),
            nn.Flatten(),
        )
        self.lstm = nn.LSTM(12 * (SIDE // 4) ** 2, 32, batch_first=True)
        self.dense = nn.Linear(32, 1)

    def forward(self, echo: Tensor) -> Tensor:
        frames = self.cnn(echo.reshape(-1, 1, SIDE, SIDE))
        sequence = frames.reshape(-1, echo.shape[2], self.lstm.input_size)
        logit: Tensor = self.dense(self.lstm(sequence)[0][:, -1])
        return logit


class Vote(nn.Module):
    """The median of each member's score less its threshold. Its sign is the majority vote."""

    def __init__(self, members: Sequence[Lrcn]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, echo: Tensor) -> Tensor:
        margins = torch.cat([member(echo) for member in self.members], dim=1)
        return margins.topk(len(self.members) // 2 + 1, dim=1).values[:, -1:]


def _logits(network: Lrcn, examples: Examples) -> Tensor:
    with torch.no_grad():
        return torch.cat([network(x) for x in torch.from_numpy(examples.inputs).split(1024)])[:, 0]


def ensemble(examples: Examples) -> bytes:
    time_s = examples.samples.time_s
    late = time_s > np.quantile(time_s[examples.events], 1 - VALIDATED_SHARE)
    training = replace(examples[~late], steps=-(-examples.steps // EPOCHS))
    validation = examples[late]
    members: list[Lrcn] = []
    scores = []
    for epoch in range(EPOCHS):
        build = partial(copy.deepcopy, members[-1]) if members else Lrcn
        members.append(fitted(build, training, seed=epoch))
    for member in members:
        threshold = best_threshold(_logits(member, training), training.events, "tss")
        member.dense.bias.data -= threshold
        scores.append(contingency(_logits(member, validation) >= 0, validation.events).tss)
    tss = np.nan_to_num(scores)
    kept = tss >= min(tss.max(), KEPT_SHARE_OF_BEST * tss.max())
    return graph(Vote([members[epoch] for epoch in np.flatnonzero(kept)]), examples)
