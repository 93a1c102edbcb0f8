"""The settings that stop work least, chosen on earlier storms and checked on later ones."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fulmen.evaluation.card import ENOUGH_STORMS
from fulmen.evaluation.playback import Tick
from fulmen.evaluation.sessions import Session
from fulmen.evaluation.trace import trace_of
from fulmen.evaluation.truth import Truth, calm
from fulmen_core.alerts import Level
from fulmen_core.errors import InputError
from fulmen_core.rules.policy import Zone
from fulmen_hub.forecast.jobs import NOWCAST
from fulmen_hub.forecast.zones import judged
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.messages.inputs import SiteInput
from fulmen_hub.settings.forecast import ForecastSettings
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.scoring.alarms import Alarms, score_alarms, total

RADII_KM = (8, 10, 13, 16, 20, 25, 30)
FIELDS_V_PER_M = ((500, 750), (750, 1000), (1000, 1000), (1000, 1500), (1500, 2000), (2000, 3000))
WARNING_PROBABILITIES = (0.03, 0.05, 0.1, 0.2, 0.4)
DWELLS_MIN = (15, 20, 30, 45)
USUAL_DWELL_MIN = 30
LEAST_STORMS = 3


@dataclass(frozen=True)
class Setting:
    """A field that is None keeps the site's own value."""

    radius_km: float | None = None
    fields_v_per_m: tuple[float, float] | None = None
    dwell_min: float | None = None
    warning_probability: float | None = None
    forecast_warnings_off: bool = False

    @property
    def is_hasty(self) -> bool:
        return self.dwell_min is not None and self.dwell_min < USUAL_DWELL_MIN

    def lines(self, zone: Zone) -> dict[str, str | bool]:
        """Keys of the zone's table in the config."""
        lines: dict[str, str | bool] = {}
        if self.radius_km:
            lines["warning_radius"] = f"{self.radius_km:g} km"
            if self.radius_km > zone.watch_radius_km:
                lines["watch_radius"] = lines["warning_radius"]
        if self.fields_v_per_m:
            for key, value in zip(("watch", "warning"), self.fields_v_per_m, strict=True):
                lines[f"{key}_field"] = f"{value / 1000:g} kV/m"
        if self.dwell_min:
            lines["dwell"] = f"{self.dwell_min:g} min"
        if self.forecast_warnings_off:
            lines["forecast_warns"] = False
        return lines

    def forecast_lines(self) -> dict[str, float]:
        """Keys of the config's `[forecast]` table."""
        return {"warning_probability": self.warning_probability} if self.warning_probability else {}

    def applied(self, zone: Zone, name: str) -> Zone:
        table = zone.model_dump(by_alias=True, exclude_none=True)
        return Zone.model_validate(table | self.lines(zone) | {"name": name})


CURRENT = Setting()

Daily = dict[int, Alarms]


def candidates(config: HubConfig, within_km: float) -> list[Setting]:
    """The settings to try: those that the site's sensors use, with no radius under `within_km`."""
    radii: list[float | None] = (
        [km for km in RADII_KM if km >= within_km] if config.strike_feeds else []
    )
    fields = FIELDS_V_PER_M if config.mills else ()
    grid = itertools.product(radii or [None], fields or [None], DWELLS_MIN)
    settings = list(itertools.starmap(Setting, grid))
    if _forecasts_may_warn(config):
        # Only at the usual dwell, as every setting costs a copy of each zone.
        usual = [one for one in settings if one.dwell_min == USUAL_DWELL_MIN]
        others = [p for p in WARNING_PROBABILITIES if p != config.forecast.warning_probability]
        settings += [replace(one, warning_probability=p) for one in usual for p in others]
        settings += [replace(one, forecast_warnings_off=True) for one in usual]
    return [CURRENT, *settings]


def _forecasts_may_warn(config: HubConfig) -> bool:
    wanted = any(zone.forecast_warns for zone in config.zones)
    return wanted and config.forecast.enabled and bool(config.feeds)


def try_settings(
    sessions: Iterable[Session], truth: Truth, settings: Sequence[Setting]
) -> dict[Setting, Daily]:
    """One site holds a copy of each zone for each setting, so the edge code runs only once.

    So does the nowcast, whose chances are judged again for each threshold. Operators' holds on a
    named zone are left out.
    """
    tried: dict[Setting, Daily] = {setting: {} for setting in settings}
    for session in sessions:
        zones = session.config.zones
        copies = {
            (setting, zone.name): setting.applied(zone, f"trial-{number}")
            for number, (setting, zone) in enumerate(itertools.product(settings, zones))
        }
        config = session.config.model_copy(update={"zones": list(copies.values())})
        ticks = session.ticks(config, session.has_radar or _forecasts_may_warn(config))
        trace = trace_of(config, _forecasts_copied(ticks, config.forecast, copies))
        days = list(truth.days(trace, zones[0].centre.lon))
        parts = np.reshape([day.part for day in days], (-1, 2))
        quiet = [Alarms(covered_s=day.part[1] - day.part[0]) for day in days]
        for zone, strike_s, _ in truth.around(zones, trace, truth.within_km):
            for setting, daily in tried.items():
                periods = trace.periods(copies[setting, zone.name].name, [Level.WARNING])
                are_calm = calm(parts, periods, strike_s)
                for day, alarms, is_calm in zip(days, quiet, are_calm, strict=True):
                    if not is_calm:
                        alarms = score_alarms(periods, strike_s, covered=day.covered, part=day.part)
                    daily[day.number] = daily.get(day.number, Alarms()) + alarms
    return tried


def _forecasts_copied(
    ticks: Iterable[Tick], settings: ForecastSettings, copies: Mapping[tuple[Setting, str], Zone]
) -> Iterator[Tick]:
    """Puts in each forecast's place one for every copy of its zone in which it may warn."""
    names = defaultdict[str, dict[ForecastSettings, list[str]]](dict)
    for (setting, zone), copy in copies.items():
        tried = settings.model_copy(update=setting.forecast_lines())
        names[zone].setdefault(tried, []).append(copy.name)

    def copied(item: SiteInput) -> Iterator[SiteInput]:
        if not isinstance(item, ZoneForecast):
            yield item
            return
        for tried, zones in names[item.zone].items():
            said = judged(item, tried) if item.source == NOWCAST else item
            if said.warning or said.keeps_warning:
                yield from (said.model_copy(update={"zone": zone}) for zone in zones)

    for now_s, inputs in ticks:
        yield now_s, [one for item in inputs for one in copied(item)]


@dataclass(frozen=True)
class Tuning:
    """The last third of the stormy days, and all days since the first of those, are kept aside."""

    tried: dict[Setting, Daily] = field(repr=False)
    detection: float
    lead_s: float

    @property
    def stormy(self) -> list[int]:
        days = sorted(number for number, day in self.tried[CURRENT].items() if day.leads_s)
        if len(days) < LEAST_STORMS:
            raise InputError(
                f"the records hold {len(days)} day(s) with a first strike; choosing on some"
                f" and checking on others needs {LEAST_STORMS} at the very least"
            )
        return days

    def days(self, setting: Setting, *, aside: bool) -> list[Alarms]:
        first_aside = self.stormy[2 * len(self.stormy) // 3]
        return [day for n, day in self.tried[setting].items() if (n >= first_aside) == aside]

    def point(self, setting: Setting, *, aside: bool = False) -> tuple[float, float]:
        """The share of time stopped, and the share warned in time."""
        alarms = total(self.days(setting, aside=aside))
        return alarms.alarm_share, alarms.safe_share(self.lead_s)

    def choice(self) -> Setting:
        """The setting that reaches the target and stops work least, or else the nearest to it."""

        def rank(setting: Setting) -> tuple[float, float]:
            stopped, warned = self.point(setting)
            return max(0.0, self.detection - warned), stopped

        # A short dwell needs many storms to prove it, since a few may happen to have no long lull.
        enough = len(self.stormy) >= ENOUGH_STORMS
        return min((one for one in self.tried if enough or not one.is_hasty), key=rank)

    def reaches(self, setting: Setting, *, aside: bool) -> bool:
        return self.point(setting, aside=aside)[1] >= self.detection
