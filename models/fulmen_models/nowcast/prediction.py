"""The chance of lightning within 8 km in the next hour, from whichever inputs a scene has."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from fulmen_models.echo import features as echo
from fulmen_models.gridded.forecast import Forecast
from fulmen_models.gridded.motion import Maps
from fulmen_models.gridded.next_hour import HORIZONS_S
from fulmen_models.gridded.runner import Loader, Runner, run_batch
from fulmen_models.gridded.scene import Scene
from fulmen_models.model import Model
from fulmen_models.nowcast import features as nowcast
from fulmen_models.onset import features as onset
from fulmen_models.onset.prediction import onset_inputs


class Nowcaster:
    """Runs two networks, and takes the higher chance in each cell.

    The nowcast network reads strikes and infrared, and learnt from real lightning. The onset
    network reads radar and WRF, and did not, so it may raise a chance and never lower one. `own`
    has a site's own model folders by name. The models in `off` are neither loaded nor run.
    """

    def __init__(
        self, own: Mapping[str, Path] = {}, load: Loader = Model, off: Collection[str] = ()
    ) -> None:
        def unless_off(name: str, version: int) -> Runner | None:
            return None if name in off else load(name, version, own.get(name))

        self._nowcast = unless_off("nowcast", nowcast.FEATURE_VERSION)
        self._onset = unless_off("onset", onset.FEATURE_VERSION)
        self._echo = unless_off("echo", echo.FEATURE_VERSION) if self._onset else None

    def __call__(self, scenes: Sequence[Scene]) -> list[Forecast]:
        """The scenes run as one batch, so their grids must have one shape."""
        observed, modelled, learnt, raised = {}, {}, {}, {}
        if self._nowcast:
            observed = {i: x for i, scene in enumerate(scenes) if (x := _observed_inputs(scene))}
            learnt = run_batch(self._nowcast, observed)
        if self._onset:
            modelled = onset_inputs(self._echo, scenes)
            raised = run_batch(self._onset, modelled)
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
                    models += [runner.manifest.version for runner in runners if runner]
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
