"""The chance of lightning within 8 km in the next hour, from whichever inputs a scene has."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from fulmen_models.echo import features as echo
from fulmen_models.gridded.forecast import Forecast
from fulmen_models.gridded.motion import Maps
from fulmen_models.gridded.next_hour import HORIZONS_S
from fulmen_models.gridded.runner import Loader, run_batch
from fulmen_models.gridded.scene import Scene
from fulmen_models.model import Model
from fulmen_models.nowcast import features as nowcast
from fulmen_models.onset import features as onset
from fulmen_models.onset.prediction import onset_inputs


class Nowcaster:
    """Two networks, of which the higher chance stands.

    The one for strikes and infrared was taught by real lightning. The one for radar and WRF was
    not, so it can raise a chance and never lower it. `own` has a site's folders, by task.
    """

    def __init__(self, own: Mapping[str, Path] = {}, load: Loader = Model) -> None:
        self._nowcast = load("nowcast", nowcast.FEATURE_VERSION, own.get("nowcast"))
        self._echo = load("echo", echo.FEATURE_VERSION, own.get("echo"))
        self._onset = load("onset", onset.FEATURE_VERSION, own.get("onset"))

    def __call__(self, scenes: Sequence[Scene]) -> list[Forecast]:
        """The scenes run as one batch, so their grids must have one shape."""
        observed = {i: x for i, scene in enumerate(scenes) if (x := _observed_inputs(scene))}
        modelled = onset_inputs(self._echo, scenes)
        learnt, raised = run_batch(self._nowcast, observed), run_batch(self._onset, modelled)
        nowcasts = []
        for index, scene in enumerate(scenes):
            chance = np.full((len(HORIZONS_S), *scene.grid.shape), np.nan, np.float32)
            inputs, models = [], []
            for given, chances, presence, runners in (
                (observed, learnt, nowcast.presence, [self._nowcast]),
                (modelled, raised, onset.presence, [self._echo, self._onset]),
            ):
                if index in given:
                    seen = presence(**given[index])
                    if "strikes" in seen:
                        seen["strikes"] = seen["strikes"] * scene.watched
                    anywhere = np.any(list(seen.values()), axis=0)
                    chance = np.fmax(chance, np.where(anywhere, chances[index], np.nan))
                    inputs += [name for name, cells in seen.items() if cells.any()]
                    models += [runner.manifest.version for runner in runners]
            made_of = tuple(inputs), tuple(models)
            nowcasts.append(
                Forecast("nowcast", scene.grid, scene.now_s, HORIZONS_S, chance, *made_of)
            )
        return nowcasts


def _observed_inputs(scene: Scene) -> dict[str, Maps]:
    infrared_k = scene.past("satellite", "ir_k", nowcast.FRAMES, nowcast.FRAME_S)
    if scene.strikes is None and np.isnan(infrared_k[-1]).all():
        return {}
    dots = None if scene.strikes is None else scene.dots(0, nowcast.HISTORY_S)
    frames, context = nowcast.nowcast_features(dots, infrared_k, scene.grid.shape)
    return {"frames": frames, "context": context}
