"""Fitting the thunder CNN."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from fulmen_core.errors import InputError
from fulmen_models.audio import CLASSES, Signal32
from fulmen_models.model import Manifest
from fulmen_models.readers.clips import Clip, read_clips
from fulmen_models.signals.training import export_classifier
from fulmen_models.thunder import features
from fulmen_models.thunder.network import EMBEDDING, ThunderNetwork
from fulmen_models.thunder.scenes import Scenes, SoundSource, prepare
from fulmen_models.trainer.loop import Schedule, train

STEPS = 1500
THRESHOLD = 0.8
_BATCH = 48


class _WithCategories(nn.Module):
    """Thunder clips are few, so the network also learns to name the other sounds in training."""

    def __init__(self, categories: int) -> None:
        super().__init__()
        self.network = ThunderNetwork()
        self.namer = nn.Linear(2 * EMBEDDING, categories)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        embedding = self.network.embed(inputs.contiguous(memory_format=torch.channels_last))
        return self.network.classify(embedding), self.namer(embedding)


def folds_by_author(clips: Sequence[Clip], count: int) -> list[int]:
    """Each clip's fold. Authors are dealt out so that thunder, then rain, is spread evenly."""
    fold_of: dict[str, int] = {}
    for made in (
        Counter(clip.author for clip in clips if clip.is_thunder),
        Counter(clip.author for clip in clips if clip.is_rain),
        Counter(clip.author for clip in clips if not (clip.is_thunder or clip.is_rain)),
    ):
        sizes = [sum(n for a, n in made.items() if fold_of.get(a) == fold) for fold in range(count)]
        for author, clips_made in made.most_common():
            if author not in fold_of:
                fold_of[author] = sizes.index(min(sizes))
                sizes[fold_of[author]] += clips_made
    return [fold_of[clip.author] for clip in clips]


def read_training_clips(folder: Path) -> list[Clip]:
    clips = read_clips(folder)
    if not (any(clip.is_thunder for clip in clips) and any(clip.is_rain for clip in clips)):
        raise InputError(f"{folder}: needs clips labelled lightning, and others of category rain")
    return clips


def train_thunder(clips: Sequence[Clip], steps: int, folder: Path) -> Manifest:
    # Made first, so that a folder which cannot be written fails before the long work.
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    return fit([prepare(clip, rng) for clip in clips], steps, folder)


def fit(sources: Sequence[SoundSource], steps: int, folder: Path) -> Manifest:
    scenes = Scenes(sources, np.random.default_rng(0))
    labels = torch.tensor([CLASSES.index(source.clip.label) for source in sources])
    names, numbers = np.unique([source.clip.category for source in sources], return_inverse=True)
    categories = torch.from_numpy(numbers)

    def draw(_: object = None) -> tuple[Signal32, NDArray[np.intp]]:
        power, chosen = scenes.draw(_BATCH)
        return features.network_input(power), chosen

    def loss(learner: _WithCategories, inputs: Tensor, chosen: Tensor) -> Tensor:
        classes, named = learner(inputs)
        scenes.learn(chosen.numpy(), classes.detach().softmax(dim=1)[:, -1].numpy())
        naming = cross_entropy(named, categories[chosen])
        return cross_entropy(classes, labels[chosen], label_smoothing=0.02) + naming / 2

    schedule = Schedule(steps=steps, learning_rate=5e-3, weight_decay=0.05, device="cpu")
    learner = train(lambda: _WithCategories(len(names)), draw, loss, schedule)
    manifest = Manifest(
        task="thunder",
        feature_version=features.FEATURE_VERSION,
        channels=["level", "rise"],
        units=["scaled dB", "scaled dB"],
        cadence_s=1,
        calibration={"threshold": THRESHOLD},
    )
    return export_classifier(learner.network, draw()[0], manifest, folder)
