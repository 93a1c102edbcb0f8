"""Training the radar-echo network."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from fulmen_core.errors import InputError
from fulmen_models.echo.features import (
    AHEAD,
    CHANNELS,
    FEATURE_VERSION,
    FLOOR_DBZ,
    PAST,
    SPAN_DBZ,
    STEP_S,
    echo_features,
    moved,
    to_echo,
    with_presence,
)
from fulmen_models.echo.network import EchoNetwork
from fulmen_models.gridded.motion import Maps
from fulmen_models.gridded.scene import Scene, grid_around
from fulmen_models.gridded.training import Arrays, save_model, turned_batch
from fulmen_models.model import Manifest
from fulmen_models.readers.frames import SiteFrame
from fulmen_models.readers.grid import Grid
from fulmen_models.readers.places import read_places
from fulmen_models.readers.recordings import frames_of, on_grid
from fulmen_models.trainer.loop import Schedule, train

BATCH, CROP = 8, 32
RAIN_DBZ = 20.0

EchoSequence = tuple[Maps, Maps]


def runs(grid: Grid, frames: Sequence[SiteFrame]) -> Iterator[EchoSequence]:
    """The dBZ before and after each frame that has rain and unbroken frames around it."""
    for frame in frames:
        times_s = frame.time_s + STEP_S * np.arange(1 - PAST, AHEAD + 1)
        dbz = Scene(grid, np.inf, frames={"radar": frames}).maps("radar", "dbz", times_s)
        if np.isfinite(dbz).any(axis=(1, 2)).all() and (dbz[PAST - 1] > RAIN_DBZ).any():
            yield dbz[:PAST], dbz[PAST:]


def read_runs(radar: Sequence[Path], points: Path) -> tuple[list[EchoSequence], float]:
    """The runs in the radar files around the points, and the time of the last frame."""
    grid = grid_around(list(read_places(points).values()))
    frames = on_grid(frames_of("radar", radar), grid)
    found = list(runs(grid, frames))
    if not found:
        raise InputError(f"{radar[0]}: needs 90 unbroken minutes with rain near the points")
    return found, frames[-1].time_s


def crop_near_rain(dbz: Maps, rng: np.random.Generator) -> tuple[slice, slice]:
    """Heavier rain is chosen more often."""
    weight = np.nan_to_num(dbz - RAIN_DBZ).clip(0).ravel().astype(float)
    middle = np.unravel_index(rng.choice(weight.size, p=weight / weight.sum()), dbz.shape)
    row, column = np.clip(middle - rng.integers(CROP, size=2), 0, np.subtract(dbz.shape, CROP))
    return slice(row, row + CROP), slice(column, column + CROP)


def balanced_error(network: nn.Module, frames: Tensor, ahead: Tensor) -> Tensor:
    """Strong echo is rare and is what matters, so it weighs more (Shi et al., 2017)."""
    seen, truth = ahead[:, :, 0], ahead[:, :, 1]
    error: Tensor = network(frames) - truth
    weight = (seen > 0.99) * (1 + 30 * truth**2)
    return (weight * (error.square() + 0.1 * torch.abs(error))).mean()


def train_echo(
    sequences: Sequence[Sequence[EchoSequence]],
    width: int,
    schedule: Schedule,
    folder: Path,
    trained_until_s: float | None = None,
) -> None:
    """Each radar's sequence is drawn from equally often."""
    examples = [[_example(*run) for run in sequence] for sequence in sequences]

    def draw(rng: np.random.Generator) -> Arrays:
        batch = []
        for which in rng.integers(len(examples), size=BATCH):
            now_dbz, *arrays = examples[which][rng.integers(len(examples[which]))]
            rows, columns = crop_near_rain(now_dbz, rng)
            gain = np.array([1, rng.uniform(0.85, 1.15)])[:, None, None]
            batch.append([gain * array[..., rows, columns] for array in arrays])
        return turned_batch(batch, rng)

    manifest = Manifest(
        task="echo",
        feature_version=FEATURE_VERSION,
        channels=list(CHANNELS),
        units=["1", f"(dBZ - {FLOOR_DBZ:g}) / {SPAN_DBZ:g}"],
        cadence_s=STEP_S,
        horizons_s=[STEP_S * step for step in range(1, AHEAD + 1)],
        trained_until_s=trained_until_s,
    )
    network = train(lambda: EchoNetwork(width), draw, balanced_error, schedule)
    save_model(network, width, {"frames": examples[0][0][1]}, manifest, folder)


def _example(past_dbz: Maps, ahead_dbz: Maps) -> tuple[Maps, Maps, Maps]:
    frames, per_step = echo_features(past_dbz)
    ahead = with_presence(to_echo(ahead_dbz))
    return past_dbz[-1], frames, moved(ahead, per_step, range(1, AHEAD + 1))
