"""The recent flash density round each point (Essa)."""

import numpy as np

from fulmen_core.geometry import Floats, Place, great_circle_km
from fulmen_models.readers.records import CountedStrikes, Strikes
from fulmen_models.survey.features.samples import Records, Samples

STEP_S, STEPS = 600.0, 9
RINGS_KM = (8, 16, 32)


def history(records: Records) -> Samples:
    """Log counts as (step, ring), at each tenth minute with 90 covered minutes before it."""
    ticks = [np.arange(start // STEP_S, end // STEP_S + 1) for start, end in records.covered]
    time_s = np.unique(np.concatenate([np.empty(0), *ticks])) * STEP_S
    time_s = time_s[records.covers(time_s - STEPS * STEP_S, time_s)]
    edges_s = time_s[:, None] - STEP_S * np.arange(STEPS + 1)[::-1]
    before = [_counts_before(records.strikes, place, edges_s) for place in records.places.values()]
    counts = np.diff(before).transpose(2, 0, 3, 1).reshape(-1, STEPS, len(RINGS_KM))
    latest = counts[:, ::-1].cumsum(axis=1)[:, [0, 2, 5]].reshape(len(counts), 3 * len(RINGS_KM))
    return Samples(
        np.repeat(time_s, len(before)),
        np.tile(np.arange(len(before)), len(time_s)),
        np.log1p(counts, dtype=np.float32) / 2,
        latest,
        [f"flashes_within_{km}_km" for km in RINGS_KM],
    )


def _counts_before(strikes: Strikes, place: Place, edges_s: Floats) -> list[np.ndarray]:
    """For each ring, how many strikes fell within it before each of the times."""
    away_km = great_circle_km(place.lat, place.lon, strikes.lat, strikes.lon)
    count = strikes.count if isinstance(strikes, CountedStrikes) else 1
    ends = np.searchsorted(strikes.time_s, edges_s)
    return [np.append(0, np.cumsum((away_km <= km) * count))[ends] for km in RINGS_KM]
