"""What a score was made from: its data, its period and the site's settings."""

from collections import defaultdict
from collections.abc import Sequence
from importlib.metadata import version

from fulmen.evaluation.card import Card
from fulmen_core.clock import to_datetime
from fulmen_core.rules.policy import Zone
from fulmen_core.units import KM_PER_UNIT
from fulmen_hub.settings.hub import HubConfig

_MOST_NAMED = 5


def basis(card: Card) -> dict[str, str]:
    """Each fact under its label."""
    config = card.config
    first, last = (f"{to_datetime(time_s):%Y-%m-%d %H:%M}" for time_s in (card.start_s, card.end_s))
    facts = {"Period": f"{first} to {last} UTC"}
    facts |= {kind: _listed(names) for kind, names in card.sources.items() if names}
    alike = defaultdict(list)
    for zone in config.zones:
        alike[_zone_settings(zone, config)].append(zone.name)
    for settings, names in alike.items():
        facts[f"Zone{'s' * (len(names) > 1)} {_listed(names)}"] = settings
    return facts | {"Forecast": _forecast_settings(config), "Fulmen": version("fulmen")}


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def _zone_settings(zone: Zone, config: HubConfig) -> str:
    unit = config.distance_unit
    warning, watch = (
        f"{km / KM_PER_UNIT[unit]:.3g} {unit}"
        for km in (zone.warning_radius_km, zone.watch_radius_km)
    )
    parts = [f"preset {zone.preset}", f"dwell {zone.dwell_s / 60:g} min"]
    if config.strike_feeds:
        kind = "any strike" if zone.in_cloud else "a ground strike"
        parts.append(f"warning at {kind} within {warning}, watch within {watch}")
    if config.mills:
        parts.append(
            f"warning at {zone.warning_field_v_per_m / 1000:g} kV/m,"
            f" watch at {zone.watch_field_v_per_m / 1000:g} kV/m"
        )
    if zone.field_dwell_s:
        parts.append(f"field dwell {zone.field_dwell_s / 60:g} min")
    if zone.one_sensor_warns:
        parts.append("one sensor may warn")
    if config.forecast.enabled:
        parts.append(f"forecasts may {'warn' if zone.forecast_warns else 'raise only a watch'}")
    return "; ".join(parts)


def _forecast_settings(config: HubConfig) -> str:
    forecast = config.forecast
    if not forecast.enabled:
        return "off"
    return (
        f"watch_probability {forecast.watch_probability:g},"
        f" warning_probability {forecast.warning_probability:g}"
        + (f"; turned off: {', '.join(forecast.off)}" if forecast.off else "")
    )
