"""Flash-to-bang: the range of a flash from the delay of its thunder."""

import math
from collections.abc import Iterator, Sequence

from fulmen_core.clock import Instant
from fulmen_core.rules.versions import join_versions
from fulmen_edge.contracts import Detected

SOUND_KM_PER_S = 0.343
AUDIBLE_KM = 20.0
# The air may be 15 degrees from 20 C, and a wind of 10 m/s may help or hinder.
_SPEED_ERROR = 0.05
# A flash lasts up to about a second, and its sferic and its step may mark different parts of it.
_SAME_FLASH_S = 1.0
_FLASH_TIMING_S = 0.3
_PEAL_S = 20.0
_LONGEST_DELAY_S = AUDIBLE_KM / SOUND_KM_PER_S


class FlashToBang:
    """Pairs a peal with a flash only when no other flash could have made it."""

    def __init__(self) -> None:
        # For the time of each flash, the model that found it, if one did.
        self._flashes_s: dict[float, str | None] = {}
        self._rolling_until_s: dict[float, float] = {}

    def step(self, detected: Sequence[Detected], now: Instant) -> Iterator[Detected]:
        for event in sorted(detected, key=lambda event: event.mono_s):
            if event.kind in ("sferic", "step"):
                self._saw(event.mono_s, event.model)
            elif event.kind == "thunder" and math.isfinite(event.timing_s):
                yield from self._heard(event)

    def _saw(self, at_s: float, model: str | None) -> None:
        self._flashes_s = {
            s: by for s, by in self._flashes_s.items() if s > at_s - 2 * _LONGEST_DELAY_S
        }
        self._rolling_until_s = {
            s: until_s for s, until_s in self._rolling_until_s.items() if s in self._flashes_s
        }
        if all(abs(at_s - known_s) > _SAME_FLASH_S for known_s in self._flashes_s):
            self._flashes_s[at_s] = model

    def _heard(self, thunder: Detected) -> Iterator[Detected]:
        timing_s = thunder.timing_s + _FLASH_TIMING_S
        suspects = [
            flash_s
            for flash_s in self._flashes_s
            if -timing_s <= thunder.mono_s - flash_s <= _LONGEST_DELAY_S
            and thunder.mono_s < self._rolling_until_s.get(flash_s, math.inf)
        ]
        if len(suspects) != 1 or suspects[0] in self._rolling_until_s:
            return
        [flash_s] = suspects
        self._rolling_until_s[flash_s] = thunder.mono_s + _PEAL_S
        delay_s = max(0.0, thunder.mono_s - flash_s)
        range_km = round(delay_s * SOUND_KM_PER_S, 2)
        uncertainty_km = round(math.hypot(timing_s, _SPEED_ERROR * delay_s) * SOUND_KM_PER_S, 2)
        models = join_versions(self._flashes_s[flash_s], thunder.model)
        yield Detected("range", flash_s, range_km, range_km, uncertainty_km, models, thunder.clip)
