"""Running a survey method that a site has installed, as a source of `watch`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fulmen_core.clock import to_datetime
from fulmen_core.errors import InputError
from fulmen_core.units import MILL_REACH_KM
from fulmen_hub.forecast.situation import Situation
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_models.entries import InputKind, Method
from fulmen_models.gridded.input_ages import INPUT_AGES
from fulmen_models.registry import methods
from fulmen_models.store import ModelStore
from fulmen_models.survey.features.gathering import LAYERS, minute_table, stacked
from fulmen_models.survey.features.samples import Records
from fulmen_models.survey.prediction import MethodModel, samples_of

# A sample from reports, mills or strikes may be this much older than its cadence explains.
LATE_S = 600.0


def method_forecasts(name: str, situation: Situation) -> Iterator[ZoneForecast]:
    if tile := situation.tile:
        # A method judges a zone by its centre, which lies in one tile only.
        zones = situation.config.zones
        own = [zone for zone in zones if tile.answers_for(zone.centre.lat, zone.centre.lon)]
        situation = replace(situation, config=situation.config.model_copy(update={"zones": own}))
    config, now_s = situation.config, situation.now_s
    folder = ModelStore(config.state_dir / "models").current(name)
    if folder is None or not config.zones:
        return
    model, method = MethodModel(name, folder), methods()[name]
    samples = samples_of(method, records_of(method.source, situation))
    fresh = samples[abs(now_s - samples.time_s) <= _oldest_s(method)]
    if not len(fresh):
        raise InputError("its input is missing, stale or still too short")
    # Samples are in time order, so each point keeps its latest.
    chances = dict(zip(fresh.point.tolist(), model.predict(fresh)[:, 0].tolist(), strict=True))
    for number, zone in enumerate(config.zones):
        chance = chances.get(number if method.is_for_points else 0)
        seen = method.source != "mills" or any(
            zone.distance_km(mill) <= MILL_REACH_KM for mill in config.mills.values()
        )
        if chance is not None and seen:
            likely = chance >= model.calibration.threshold
            yield ZoneForecast(
                site=config.site,
                zone=zone.name,
                issued_at=to_datetime(now_s),
                source=name,
                model=model.manifest.version,
                inputs=[method.source],
                probability={round(method.window_s[1] / 60): round(chance, 4)},
                watch=f"{chance:.0%} chance of {method.event}" if likely else None,
                value=chance,
            )


def records_of(source: InputKind, situation: Situation) -> Records:
    config = situation.config
    places = {zone.name: zone.centre for zone in config.zones}
    if source == "reports":
        if situation.metars is None:
            raise InputError("set metar under [forecast]")
        return Records(situation.metars)
    if source == "mills":
        means = {name: np.transpose(rows) for name, rows in situation.mill_minutes.items()}
        series = minute_table({name: (rows[0], rows[1]) for name, rows in means.items()})
        return Records(series, places=config.mills)
    if source == "strikes":
        longest = sorted((feed.start_s, feed.end_s) for feed in situation.coverage)[:1]
        covered = np.reshape(longest, (-1, 2))
        return Records(strikes=situation.strikes, covered=covered, places=places)
    kind, layers = LAYERS[source]
    maps = stacked(situation.frames.get(kind, ()), layers, situation.grid)
    return Records(maps=maps, places=places)


def _oldest_s(method: Method) -> float:
    if method.source in LAYERS:
        return INPUT_AGES[LAYERS[method.source][0]].stale_s
    return method.cadence_s + LATE_S
