"""Essa et al.: LSTMs of 50, 25 and 25 units and a leaky dense layer, fitted by squared error."""

import torch
from torch import Tensor, nn

from fulmen_models.survey.training.examples import Examples
from fulmen_models.survey.training.networks import fitted, graph


class StackedLstm(nn.Module):
    """Learns log(1 + count): with raw counts the largest storm would dominate the error."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = nn.LSTM(channels, 50, batch_first=True)
        self.rest = nn.LSTM(50, 25, num_layers=2, batch_first=True)
        self.dense = nn.Sequential(nn.Linear(25, 2), nn.LeakyReLU(0.2))

    def forward(self, history: Tensor) -> Tensor:
        logs: Tensor = self.dense(self.rest(self.first(history)[0])[0][:, -1])
        return logs


class Served(nn.Module):
    """A score for any lightning in the hour, then the counts in one and three hours."""

    def __init__(self, lstm: StackedLstm) -> None:
        super().__init__()
        self.lstm = lstm

    def forward(self, history: Tensor) -> Tensor:
        logs: Tensor = self.lstm(history)
        return torch.cat([logs[:, :1], logs.clamp_min(0).exp() - 1], dim=1)


def _loss(network: nn.Module, history: Tensor, truth: Tensor) -> Tensor:
    wanted = truth[:, 1:].log1p()
    error: Tensor = (network(history) - wanted.nan_to_num()) * wanted.isfinite()
    return error.square().mean()


def network(examples: Examples) -> bytes:
    channels = len(examples.samples.channels)
    lstm = fitted(lambda: StackedLstm(channels), examples, _loss, batch=96, event_share=0)
    return graph(Served(lstm), examples)
