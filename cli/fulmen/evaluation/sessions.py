"""Cutting a site's records into unbroken sessions, which can be replayed for any zones."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fulmen.evaluation.playback import Tick, playback
from fulmen.evaluation.recording import Recording
from fulmen.evaluation.replay import stored_ticks
from fulmen_core.geometry import Floats
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store import strikes
from fulmen_hub.store.database import opened
from fulmen_models.field.cases import BREAK_S
from fulmen_models.readers.records import MillSeries
from fulmen_models.scoring.alarms import spans


@dataclass(frozen=True)
class Session:
    """`ticks(config, models)` plays the session for that config's zones, with or without models."""

    config: HubConfig
    ticks: Callable[[HubConfig, bool], Iterable[Tick]]
    has_radar: bool = False


def stored_session(config: HubConfig, start_s: float, end_s: float) -> Session:
    def ticks(*_: object) -> Iterator[Tick]:
        with opened(config.database_url) as connection:
            yield from stored_ticks(connection, config.site, start_s, end_s)

    return Session(config, ticks)


def stored_strike_times(config: HubConfig, start_s: float, end_s: float) -> Floats:
    with opened(config.database_url) as connection:
        lots = strikes.as_known(connection, config.site, start_s, end_s)
        return np.concatenate([np.empty(0), *(report.strikes.time_s for _, report in lots)])


def recorded_sessions(recording: Recording) -> list[Session]:
    """Each session starts afresh, so that no warning lasts through the months between files."""
    return [
        _session(replace(recording, mills=_cut(recording.mills, a, b), start_s=a, end_s=b))
        for a, b in _periods(recording).clip(recording.start_s, recording.end_s).tolist()
        if a < b
    ]


def _periods(recording: Recording) -> Floats:
    if recording.mills:
        ends_s = np.unique(np.concatenate([mill.known_s for mill in recording.mills]))
        starts_s = ends_s - max(mill.cadence_s for mill in recording.mills)
    else:
        whole = [(recording.start_s, recording.end_s)]
        starts_s, ends_s = np.transpose(recording.coverage or whole)
    return np.asarray(spans(starts_s, ends_s + BREAK_S) - np.array([0, BREAK_S]))


def _cut(mills: Sequence[MillSeries], start_s: float, end_s: float) -> list[MillSeries]:
    parts = []
    for mill in mills:
        rows = slice(*np.searchsorted(mill.known_s, [start_s, end_s + 1e-3], "right"))
        if rows.start < rows.stop:
            columns = ("time_s", "field_v_per_m", "quality")
            parts.append(replace(mill, **{name: getattr(mill, name)[rows] for name in columns}))
    return parts


def _session(recording: Recording) -> Session:
    def ticks(config: HubConfig, models: bool) -> Iterable[Tick]:
        return playback(recording, models=models, zones=config.zones, levels_only=True)

    return Session(recording.config, ticks, "radar" in recording.frames.files)
