"""The forecasts that a live hub would have made from a recording."""

import itertools
import logging
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from fulmen.evaluation.ahead import started_ahead
from fulmen.evaluation.recording import Recording
from fulmen_core.errors import InputError
from fulmen_core.geometry import Floats
from fulmen_hub.forecast.grids import GridModels
from fulmen_hub.forecast.jobs import NOWCAST
from fulmen_hub.forecast.pipeline import forecast, forecasters
from fulmen_hub.forecast.recorded import beats
from fulmen_hub.forecast.situation import MillMinutes, Situation, StrikeCoverage
from fulmen_hub.messages.inputs import Fault, SiteInput
from fulmen_hub.messages.view import STRIKE_MEMORY_S
from fulmen_hub.settings.forecast import grid_problem, site_grid
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.gridded.runner import in_turn
from fulmen_models.readers.metar import read_metars
from fulmen_models.readers.records import Strikes
from fulmen_models.readers.series import Series
from fulmen_models.registry import FIRST_FLASH, methods
from fulmen_models.scoring.alarms import inside, spans

log = logging.getLogger(__name__)

# The longest `every` that a hub accepts. One nowcast takes as long as a thousand steps.
FORECAST_EVERY_S = 300.0
# To keep calm time quick, the nowcast runs only for this long after a strike on its grid.
_STORMY_S = 3600.0
_METAR_MEMORY_S = 86_400.0
# One thread runs a network while the other prepares the next forecast.
_THREADS, _AHEAD = 2, 8


class RecordedForecasts:
    """Runs the site's forecasters, apart from the outlook and the methods that need frames.

    The forecasts on a grid need nothing from the replay, so they are made ahead of it on threads.
    """

    def __init__(self, recording: Recording, *, levels_only: bool) -> None:
        config, self._levels_only = recording.config, levels_only
        self._config, self._mills, self._delay_s = config, MillMinutes(), recording.delay_s
        start_s, end_s = recording.start_s, recording.end_s
        self._strikes, self._covered = Strikes.merged([]), np.empty((0, 2))
        if recording.strikes is not None:
            self._strikes = recording.strikes.between(start_s - STRIKE_MEMORY_S, end_s)
            covered = [(start_s, end_s)] if recording.coverage is None else recording.coverage
            self._covered = np.reshape(covered, (-1, 2))
        names = forecasters(config)
        sources = {name: one.source for name, one in methods().items() if name in names}
        self._hears_mills = "mills" in sources.values()
        self._metars = _metars(config) if "reports" in sources.values() else None
        inputs = {"strikes": config.feeds, "mills": config.mills, "reports": self._metars}
        self._methods = [name for name, source in sources.items() if inputs.get(source)]
        beats_s = beats(start_s, end_s, FORECAST_EVERY_S)
        self._methods_s = set(beats_s.tolist() if self._methods else ())
        self._frames, self._turn = recording.frames, threading.Lock()
        self._models = GridModels.of(config)
        nowcasts = NOWCAST in names and recording.strikes is not None
        nowcast_s = self._stormy(beats_s) if nowcasts else beats_s[:0]
        if self._frames.files and "onset" in dict(self._models.own) and NOWCAST in names:
            # A site's own onset network needs no strike.
            nowcast_s = beats_s
        self._gridded = {time_s: [NOWCAST] for time_s in nowcast_s.tolist()}
        if FIRST_FLASH in names:
            for time_s in self._frames.first_flash_times_s(start_s, end_s, FORECAST_EVERY_S):
                self._gridded.setdefault(float(np.ceil(time_s)), []).append(FIRST_FLASH)

    def moments(self, dwells_s: Iterable[float]) -> Floats:
        """When each forecast is made, and when a warning or a watch that it raised would end."""
        holds_s = [self._config.forecast.warning_hold_s, *dwells_s]
        waits_s = [0.0, *(hold_s + self._delay_s for hold_s in holds_s)]
        made_s = [*self._gridded, *self._methods_s]
        return np.asarray(np.ceil(np.add.outer(made_s, waits_s)).ravel())

    def added_to(
        self, ticks: Iterable[tuple[float, list[SiteInput]]]
    ) -> Iterator[tuple[float, list[SiteInput]]]:
        """Adds what the forecast service would submit. The ticks must include all `moments`."""
        ahead = started_ahead(self._on_the_grid, sorted(self._gridded), _THREADS, _AHEAD)
        for now_s, inputs in ticks:
            if self._hears_mills:
                self._mills.add(inputs, now_s)
            if now_s in self._gridded:
                _, made = next(ahead)
                inputs += made.result()
            if now_s in self._methods_s:
                inputs += self._made(now_s, self._methods)
            yield now_s, inputs

    def _on_the_grid(self, now_s: float) -> list[SiteInput]:
        with in_turn(self._turn):
            return self._made(now_s, self._gridded[now_s])

    def _made(self, now_s: float, names: Sequence[str]) -> list[SiteInput]:
        seen_s = now_s - self._delay_s
        begins_s, ends_s = self._covered.T
        situation = Situation(
            self._config,
            now_s,
            self._strikes.between(now_s - STRIKE_MEMORY_S, seen_s),
            [StrikeCoverage(a, seen_s) for a in begins_s[(begins_s < seen_s) & (seen_s <= ends_s)]],
            self._frames.at(now_s),
            mill_minutes=self._mills.recent,
            metars=self._metars and _reported_by(self._metars, now_s),
            levels_only=self._levels_only,
            models=self._models,
        )
        outcome = forecast(situation, names)
        # The site logs each fault once, and a replay has no other place to show one.
        return [*outcome.forecasts, *itertools.starmap(Fault, outcome.problems.items())]

    def _stormy(self, beats_s: Floats) -> Floats:
        """The beats that need a nowcast. It also drops the strikes that lie off the grid."""
        if grid_problem(self._config.zones):
            # One try is enough to raise the fault.
            return beats_s[:1]
        on_grid = site_grid(self._config.zones).cell_of(self._strikes.lat, self._strikes.lon)[2]
        self._strikes = self._strikes[on_grid]
        time_s, seen_s = self._strikes.time_s, beats_s - self._delay_s
        due = inside(spans(time_s, time_s + _STORMY_S), seen_s) & inside(self._covered, seen_s)
        return beats_s[due]


def _metars(config: HubConfig) -> Series | None:
    """As in a live hub, a table that cannot be read stops only the methods that need it."""
    try:
        return read_metars(config.forecast.metar) if config.forecast.metar else None
    except (InputError, OSError) as error:
        log.warning("The METAR methods give no forecast: %s", error)
        return None


def _reported_by(metars: Series, now_s: float) -> Series:
    rows = slice(*np.searchsorted(metars.time_s, [now_s - _METAR_MEMORY_S, now_s], "right"))
    columns = {name: values[rows] for name, values in metars.columns.items()}
    return replace(metars, time_s=metars.time_s[rows], columns=columns, counts=metars.counts[rows])
