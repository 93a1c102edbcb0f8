"""The spectrogram CNN that hears thunder and recognises sferics.

After Sashiomarda et al.: convolutions, ReLU and max-pooling into quiet, unknown and lightning.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn


class SpectrogramCNN(nn.Module):
    """Takes (batch, channels, frames, bands).

    Pitch tells sounds apart, so bands are flattened. When a sound comes does not, so time is
    pooled away.
    """

    def __init__(self, channels: int, bands: int, widths: Sequence[int], embedding: int) -> None:
        super().__init__()
        layers: list[nn.Module] = [
            nn.Conv2d(channels, widths[0], 4, stride=2, padding=1, bias=False),
            nn.BatchNorm2d(widths[0]),
            nn.ReLU(),
        ]
        for narrow, wide in pairwise(widths):
            layers += [
                nn.MaxPool2d(2),
                nn.Conv2d(narrow, wide, 3, padding=1, bias=False),
                nn.BatchNorm2d(wide),
                nn.ReLU(),
            ]
        self.texture = nn.Sequential(*layers)
        self.course = nn.Sequential(
            nn.Conv1d(widths[-1] * (bands >> len(widths)), embedding, 3, padding=1, bias=False),
            nn.BatchNorm1d(embedding),
            nn.ReLU(),
            nn.Conv1d(embedding, embedding, 3, padding=2, dilation=2, bias=False),
            nn.BatchNorm1d(embedding),
            nn.ReLU(),
        )
        self.classify = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * embedding, 3))

    def embed(self, spectrogram: Tensor) -> Tensor:
        course = self.course(self.texture(spectrogram).transpose(2, 3).flatten(1, 2))
        return torch.cat([course.mean(dim=2), course.amax(dim=2)], dim=1)

    def forward(self, spectrogram: Tensor) -> Tensor:
        return torch.softmax(self.classify(self.embed(spectrogram)), dim=1)
