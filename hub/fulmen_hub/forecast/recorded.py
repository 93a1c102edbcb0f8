"""Recorded radar and WRF files, as a live hub would have had them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import numpy as np

from fulmen_core.errors import InputError
from fulmen_core.geometry import Floats
from fulmen_core.ranges import Span, join
from fulmen_hub.settings.forecast import site_grid
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.first_flash.prediction import MOSAIC, VOLUME
from fulmen_models.gridded.input_ages import INPUT_AGES
from fulmen_models.readers.archive import WORDS, archive_among
from fulmen_models.readers.archive_files import FrameFile
from fulmen_models.readers.frames import CORE_DBZ, Frame, FrameKind, SiteFrame
from fulmen_models.readers.options import ReadOptions
from fulmen_models.readers.recordings import frames_of, on_grid
from fulmen_models.readers.table import Readable

# From a radar frame's time to its arrival, as is usual for MRMS.
RADAR_DELAY_S = 120.0
_ALOFT = {MOSAIC, VOLUME}


@dataclass(frozen=True)
class RecordedFrames:
    """By kind, and on the site's grid. They stay on disk until a forecast reads them."""

    files: Mapping[str, Sequence[FrameFile]] = field(default_factory=dict)

    def radar_arrivals_s(self) -> list[float]:
        """Those of each source's first and last frame."""
        return [time_s for file in self.files.get("radar", ()) for time_s in file.arrivals_s()]

    def at(self, now_s: float) -> dict[str, list[SiteFrame]]:
        """Those that a forecast at that moment could read."""
        known = {}
        for kind in self.files:
            ages = INPUT_AGES[kind]
            frames = self._between(kind, now_s - ages.back_s, now_s + ages.ahead_s)
            known[kind] = [one for one in frames if one.known_s <= now_s]
        return known

    def first_flash_times_s(self, start_s: float, end_s: float, every_s: float) -> Iterator[float]:
        """A hub looks for the sign when a frame arrives, and on each beat while that is fresh.

        These are the times, in order, at which it could find one.
        """
        ages = INPUT_AGES["radar"]
        for from_s, to_s in self._strong_aloft:
            from_s, to_s = max(from_s, start_s), min(to_s, end_s)
            if from_s > to_s:
                continue
            frames = self._between("radar", from_s - ages.back_s, to_s)
            arrivals_s = np.unique([one.known_s for one in frames if one.fields.keys() & _ALOFT])
            beats_s = beats(max(from_s - every_s, start_s), to_s, every_s)
            since_s = beats_s - np.append(-np.inf, arrivals_s)[np.searchsorted(arrivals_s, beats_s)]
            times_s = np.union1d(arrivals_s, beats_s[since_s <= ages.stale_s])
            yield from times_s[(times_s >= from_s) & (times_s <= to_s)].tolist()

    @cached_property
    def _strong_aloft(self) -> list[Span]:
        """The periods in which a forecast may read a frame that has a core in it."""
        ages = INPUT_AGES["radar"]
        periods: list[Span] = []
        for file, name in product(self.files.get("radar", ()), _ALOFT):
            for frame in file.reaching(name, CORE_DBZ):
                # It can fill the holes of a later frame, until that too is stale.
                last_s = frame.time_s + ages.tolerance_s + ages.stale_s
                join(periods, frame.known_s, max(frame.known_s, last_s), 0.0)
        return periods

    def _between(self, kind: str, start_s: float, end_s: float) -> list[SiteFrame]:
        frames = (one for file in self.files[kind] for one in file.between(start_s, end_s))
        return sorted(frames, key=lambda frame: frame.time_s)


def read_site_frames(
    config: HubConfig,
    sources: Mapping[FrameKind, Sequence[Readable | Frame]],
    options: ReadOptions,
) -> RecordedFrames:
    files: dict[str, list[FrameFile]] = {}
    for kind, given in sources.items():
        if archive := archive_among(given):
            # These know when they arrived.
            files[kind] = archive.frames(kind, site_grid(config.zones))
            if not files[kind]:
                raise InputError(f"{archive.folder}: holds no {WORDS.get(kind, kind)}")
        elif given:
            grid, delay_s = site_grid(config.zones), RADAR_DELAY_S if kind == "radar" else 0.0
            files[kind] = [file := FrameFile(grid)]
            for number, frame in enumerate(frames_of(kind, given, options)):
                known_s = round(frame.known_s) + delay_s
                file.add(str(number), (replace(k, known_s=known_s) for k in on_grid([frame], grid)))
            if file.is_empty:
                raise InputError(f"{given[0]}: the {kind} data lies nowhere near the zones")
    return RecordedFrames(files)


def beats(start_s: float, end_s: float, every_s: float) -> Floats:
    """The multiples of `every_s` after `start_s`, up to `end_s`."""
    return np.arange(start_s // every_s + 1, end_s // every_s + 1) * every_s
