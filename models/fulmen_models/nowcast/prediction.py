"""The chance of lightning within 8 km in the next hour, from whichever inputs a scene has."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from fulmen_models.echo import features as echo
from fulmen_models.gridded.forecast import Forecast
from fulmen_models.gridded.motion import Maps
from fulmen_models.gridded.scene import Scene
from fulmen_models.model import Manifest, Model
from fulmen_models.nowcast import features as nowcast
from fulmen_models.onset import features as onset


class Runner(Protocol):
    manifest: Manifest

    def run(self, **inputs: ArrayLike) -> list[Maps]: ...


Loader = Callable[[str, int, Path | None], Runner]


def run_batch(model: Runner, inputs: Mapping[int, Mapping[str, Maps]]) -> dict[int, Maps]:
    if not inputs:
        return {}
    names = next(iter(inputs.values()))
    stacked = {name: np.stack([one[name] for one in inputs.values()]) for name in names}
    return dict(zip(inputs, model.run(**stacked)[0], strict=True))


def echo_ahead(model: Runner, dbz: Mapping[int, Maps]) -> dict[int, Maps]:
    """For each run of past frames, the echo (0 to 1) at each step ahead."""
    features = {key: echo.echo_features(past) for key, past in dbz.items()}
    ahead = run_batch(model, {key: {"frames": frames} for key, (frames, _) in features.items()})
    return {key: echo.on_the_ground(ahead[key].clip(0, 1), features[key][1]) for key in dbz}


def onset_inputs(echo_model: Runner, scenes: Sequence[Scene]) -> dict[int, dict[str, Maps]]:
    """By scene. A scene with neither radar nor WRF is left out."""
    dbz = [scene.past("radar", "dbz", echo.PAST, echo.STEP_S) for scene in scenes]
    seen = {index: past for index, past in enumerate(dbz) if np.isfinite(past[-1]).any()}
    ahead = echo_ahead(echo_model, seen)
    inputs = {}
    for index, scene in enumerate(scenes):
        features = onset.onset_features(scene, dbz[index], ahead.get(index))
        if index in seen or features["context"].any():
            inputs[index] = features
    return inputs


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
            chance = np.full((len(nowcast.HORIZONS_S), *scene.grid.shape), np.nan, np.float32)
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
                Forecast("nowcast", scene.grid, scene.now_s, nowcast.HORIZONS_S, chance, *made_of)
            )
        return nowcasts


def _observed_inputs(scene: Scene) -> dict[str, Maps]:
    infrared_k = scene.past("satellite", "ir_k", nowcast.FRAMES, nowcast.FRAME_S)
    if scene.strikes is None and np.isnan(infrared_k[-1]).all():
        return {}
    dots = None if scene.strikes is None else scene.dots(0, nowcast.HISTORY_S)
    frames, context = nowcast.nowcast_features(dots, infrared_k, scene.grid.shape)
    return {"frames": frames, "context": context}
