"""The chance of lightning within 8 km in the next hour, from whichever inputs a scene has."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fulmen_models.echo import features as echo
from fulmen_models.echo.lightning import MEMORY_S, shipped_carrying, with_radar
from fulmen_models.echo.prediction import EchoForecast, scene_echoes
from fulmen_models.gridded.forecast import Forecast
from fulmen_models.gridded.motion import EVERYWHERE, Box, Maps
from fulmen_models.gridded.next_hour import HORIZONS_S
from fulmen_models.gridded.runner import Loader, Runner, run_batch
from fulmen_models.gridded.scene import Scene
from fulmen_models.model import Model
from fulmen_models.nowcast import features as nowcast
from fulmen_models.onset import features as onset
from fulmen_models.onset.prediction import onset_inputs
from fulmen_models.readers.grid import Window

# How far the nowcast network's layers together see from a cell.
REACH_CELLS = 18


class Nowcaster:
    """The nowcast network reads strikes and infrared. Radar then carries the strikes onwards.

    `own` has a site's own model folders by name. If it has an onset network, which reads radar and
    WRF, each cell takes the higher of the two chances. The models in `off` are not even loaded.
    """

    def __init__(
        self, own: Mapping[str, Path] = {}, load: Loader = Model, off: Collection[str] = ()
    ) -> None:
        def unless_off(name: str, version: int) -> Runner | None:
            return None if name in off else load(name, version, own.get(name))

        self._nowcast = unless_off("nowcast", nowcast.FEATURE_VERSION)
        self._onset = unless_off("onset", onset.FEATURE_VERSION) if "onset" in own else None
        needs_echo = self._nowcast or self._onset
        self._echo = unless_off("echo", echo.FEATURE_VERSION) if needs_echo else None

    def __call__(self, scenes: Sequence[Scene]) -> list[Forecast]:
        """The scenes run as one batch, so their grids must have one shape."""
        made = self._from_strikes_and_infrared(scenes)
        echoes: dict[int, EchoForecast] = {}
        if self._echo:
            wanted = {i: one for i, one in enumerate(scenes) if self._onset or _has_strikes(one)}
            echoes = scene_echoes(self._echo, wanted)
        echo_version = [self._echo.manifest.version] if self._echo else []
        for index, forecast in echoes.items():
            made[index] = _carried(made[index], scenes[index], forecast, echo_version)
        if self._onset:
            inputs = onset_inputs(scenes, echoes, self._onset.manifest.channels)
            for index, chance in run_batch(self._onset, inputs).items():
                seen = onset.presence(**inputs[index])
                models = [*echo_version * bool(seen["radar"].any()), self._onset.manifest.version]
                made[index] = _raised(made[index], chance, seen, models)
        return made

    def _from_strikes_and_infrared(self, scenes: Sequence[Scene]) -> list[Forecast]:
        made = [_blank(scene) for scene in scenes]
        if self._nowcast:
            inputs = {i: x for i, scene in enumerate(scenes) if (x := _observed_inputs(scene))}
            whole = {i: one for i, one in inputs.items() if not scenes[i].wanted}
            chances = run_batch(self._nowcast, whole)
            for index, one in inputs.items():
                seen, shape = nowcast.presence(**one), scenes[index].grid.shape
                if wanted := scenes[index].wanted:
                    chance = run_batch(self._nowcast, {index: one})[index]
                    chances[index] = _on_grid(chance, wanted, shape, np.nan)
                    seen = {name: _on_grid(cells, wanted, shape, 0) for name, cells in seen.items()}
                seen["strikes"] = seen["strikes"] * scenes[index].watched
                models = [self._nowcast.manifest.version]
                made[index] = _raised(made[index], chances[index], seen, models)
        return made


def _seen_from(wanted: Window) -> Box:
    # The network pools cells in pairs, which must be those of the whole grid.
    rows, columns = (
        slice(max(0, one.start - REACH_CELLS) // 2 * 2, -(-(one.stop + REACH_CELLS) // 2) * 2)
        for one in wanted.cells
    )
    return rows, columns


def _on_grid(maps: Maps, wanted: Window, shape: tuple[int, int], elsewhere: float) -> Maps:
    """Maps of the cells `_seen_from` those that are wanted, as maps of the whole grid."""
    around, whole = np.full((2, *maps.shape[:-2], *shape), elsewhere, np.float32)
    around[..., *_seen_from(wanted)] = maps
    whole[..., *wanted.cells] = around[..., *wanted.cells]
    return np.asarray(whole)


def _blank(scene: Scene) -> Forecast:
    unknown = np.full((len(HORIZONS_S), *scene.grid.shape), np.nan, np.float32)
    return Forecast("nowcast", scene.grid, scene.now_s, HORIZONS_S, unknown, (), ())


def _has_strikes(scene: Scene) -> bool:
    return bool(scene.frames.get("radar")) and len(scene.dots(0, MEMORY_S).age_s) > 0


def _raised(
    made: Forecast, chance: Maps, seen: Mapping[str, Maps], models: Sequence[str]
) -> Forecast:
    """The higher of the two chances, wherever one of the inputs in `seen` sees."""
    before = made.without_carrying
    values = np.fmax(made.values, np.where(np.any(list(seen.values()), axis=0), chance, np.nan))
    return replace(
        _crediting(made, [name for name, cells in seen.items() if cells.any()], models),
        values=values,
        without_carrying=before and _raised(before, chance, seen, models),
    )


def _carried(made: Forecast, scene: Scene, echo: EchoForecast, models: Sequence[str]) -> Forecast:
    fitted = shipped_carrying()
    values = with_radar(made.values, scene.dots(0, MEMORY_S), echo, scene.strike_lag_s, fitted)
    if np.array_equal(values, made.values, equal_nan=True):
        return made
    credited = _crediting(made, ["radar"], [*models, fitted.version])
    return replace(credited, values=values, without_carrying=made)


def _crediting(made: Forecast, inputs: Sequence[str], models: Sequence[str]) -> Forecast:
    return replace(
        made,
        inputs=tuple(dict.fromkeys([*made.inputs, *inputs])),
        models=tuple(dict.fromkeys([*made.models, *models])),
    )


def _observed_inputs(scene: Scene) -> dict[str, Maps]:
    infrared_k = None
    if scene.frames.get("satellite"):
        infrared_k = scene.past("satellite", "ir_k", nowcast.FRAMES, nowcast.FRAME_S)
    if scene.strikes is None and (infrared_k is None or np.isnan(infrared_k[-1]).all()):
        return {}
    dots = None if scene.strikes is None else scene.dots(0, nowcast.HISTORY_S)
    read = _seen_from(scene.wanted) if scene.wanted else EVERYWHERE
    frames, context = nowcast.nowcast_features(dots, infrared_k, scene.grid.shape, read)
    return {"frames": frames, "context": context}
