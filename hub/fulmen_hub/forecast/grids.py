"""Running the gridded models on scenes, for a site's zones or for any other points."""

import functools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fulmen_hub.forecast.devices import load_model
from fulmen_hub.forecast.gpu_check import CheckedModel
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.gridded.forecast import Forecast
from fulmen_models.gridded.runner import Runner
from fulmen_models.gridded.scene import Scene
from fulmen_models.nowcast.features import HISTORY_S
from fulmen_models.nowcast.prediction import Nowcaster
from fulmen_models.outlook.prediction import outlook
from fulmen_models.readers.grid import Grid, Window
from fulmen_models.registry import nowcast_networks, outlook_networks
from fulmen_models.store import ModelStore


@dataclass(frozen=True)
class GridModels:
    """`own` pairs a model's name with a folder to use in place of the shipped one.

    Keep one instance for a series of times, so that it loads each model once.
    """

    own: tuple[tuple[str, Path], ...] = ()
    off: frozenset[str] = frozenset()
    device: str = "cpu"

    @classmethod
    def of(cls, config: HubConfig) -> "GridModels":
        store, settings = ModelStore(config.state_dir / "models"), config.forecast
        names = (*nowcast_networks(), *outlook_networks())
        own = tuple((name, folder) for name in names if (folder := store.current(name)))
        return cls(own, frozenset(settings.off), settings.device)

    def without(self, names: Collection[str]) -> "GridModels":
        return replace(self, off=self.off.union(names))

    def nowcasts(self, scenes: Sequence[Scene]) -> list[Forecast]:
        """The scenes run as one batch, so their grids must have one shape."""
        if len(scenes) != 1 or not _is_calm(scene := scenes[0]):
            return self._nowcaster(scenes)
        # Most of a long record is calm, and all calm scenes on a grid have the same forecast.
        if (where := (scene.grid, scene.wanted)) not in self._calm:
            [self._calm[where]] = self._nowcaster(scenes)
        return [replace(self._calm[where], time_s=scene.now_s)]

    def outlook(self, scene: Scene) -> Forecast:
        """It holds WRF's own lightning potential unless an outlook network is installed and on."""
        own = {name: folder for name, folder in self.own if name not in self.off}
        return outlook(scene, own, self._load)

    @property
    def gpu_problem(self) -> str | None:
        """Why a model that has run so far has left the GPU, if one has."""
        checked = [model for model in self._loaded if isinstance(model, CheckedModel)]
        return next((model.problem for model in checked if model.problem), None)

    def _load(self, task: str, feature_version: int, folder: Path | None) -> Runner:
        self._loaded.add(model := load_model(task, feature_version, folder, device=self.device))
        return model

    @functools.cached_property
    def _loaded(self) -> set[Runner]:
        return set()

    @functools.cached_property
    def _nowcaster(self) -> Nowcaster:
        return Nowcaster(dict(self.own), self._load, self.off)

    @functools.cached_property
    def _calm(self) -> dict[tuple[Grid, Window | None], Forecast]:
        return {}


def _is_calm(scene: Scene) -> bool:
    if scene.strikes is None or not np.all(scene.watched) or any(scene.frames.values()):
        return False
    return not len(scene.strikes.between(scene.now_s - HISTORY_S, scene.now_s))
