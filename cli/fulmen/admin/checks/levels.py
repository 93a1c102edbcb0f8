"""What raises each level in a zone, and what each output then does."""

from collections.abc import Iterator, Sequence

from fulmen.admin.checks.verdicts import Verdict, ok, warn
from fulmen_core.rules.policy import Zone
from fulmen_core.units import KM_PER_MILE, KM_PER_NMI
from fulmen_edge.config import Relay
from fulmen_edge.siren.config import SirenConfig
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.settings.outputs import Route

_FIRST = "(unless a warning came first)"
_EARLY = "so it stops work while messages and the console say only to be ready"


def zone_levels(config: HubConfig, zone: Zone) -> Verdict:
    warning, watch = (
        _distance(km, config.distance_unit) for km in (zone.warning_radius_km, zone.watch_radius_km)
    )
    forecasts = "forecasts never warn"
    if zone.forecast_warns and config.forecast.enabled:
        # A weather service's forecast serves only the day ahead.
        fed = any(feed.kind != "thunder" for feed in config.feeds)
        forecasts = "forecasts warn too" if fed else "forecasts would warn, given a feed"
    return ok(
        f"zone {zone.name}",
        f"warning within {warning}, watch within {watch}; {forecasts};"
        f" dwell {zone.dwell_s / 60:g} min; preset {zone.preset}",
    )


def hub_outputs(config: HubConfig) -> Iterator[Verdict]:
    outputs = config.outputs
    yield ok(
        "console",
        _by_level(f"be ready {_FIRST}", "stop work, with sound", "treat as unsafe", "work"),
    )
    for kind, routes in (("notify", outputs.recipients), ("webhook", outputs.webhooks)):
        for route in routes:
            yield ok(f"{kind} {route.name}", _route(route, outputs.lasting_s))
    if outputs.modbus:
        text = _by_level(f"may_work 1 {_FIRST}", "may_work 0", "0", "1")
        yield ok("modbus", f"{text}; for {_zones(outputs.modbus.zones)}")
    if outputs.home_assistant:
        text = _by_level(f"Stop work is off {_FIRST}", "on", "on", "off")
        yield ok("home_assistant", text)
    for name in outputs.sirens:
        schedule = outputs.siren_schedules.get(name)
        hours = f"in the hours of {schedule}" if schedule else "at any hour"
        yield ok(f"siren {name}", f"sounds {hours}; check its own siren.toml to see its levels")


def relay_levels(relay: Relay) -> Verdict:
    subject, zone = f"relay {relay.name}", relay.zone or "its own station"
    if relay.trips_on == "watch":
        text = _by_level("drops", "drops", "drops", "energised")
        return warn(subject, f'{text}; for {zone}. It has trips_on = "watch", {_EARLY}')
    unless = _FIRST if relay.waits_for_all_clear else "(even after a warning)"
    text = _by_level(f"energised {unless}", "drops", "drops", "energised")
    return ok(subject, f"{text}; for {zone}")


def siren_levels(config: SirenConfig) -> Verdict:
    strobe = "" if config.strobe_pin is None else ", strobe on"
    alarm, early = f"one long blast{strobe}", config.sounds_on == "watch"
    text = _by_level(
        alarm if early else "silent", alarm, f"silent{strobe}", "three blasts after an alarm"
    )
    text += f"; for {config.zone}"
    if early:
        return warn("horn", f'{text}. It has sounds_on = "watch", {_EARLY}')
    return ok("horn", text)


def _route(route: Route, lasting_s: float) -> str:
    hours = f", in the hours of {route.schedule}" if route.schedule else ""
    if route.zones == []:
        return f"is told of faults only{hours}"
    text = _by_level(
        f"told to be ready {_FIRST}" if route.from_level == "watch" else "nothing",
        "told to take shelter",
        f"told after {lasting_s / 60:.3g} min",
        "all-clear",
    )
    text += f"; for {_zones(route.zones)}{hours}"
    if route.unacknowledged_s:
        text += f", once nobody has acknowledged for {route.unacknowledged_s / 60:g} min"
    return text


def _by_level(watch: str, warning: str, unknown: str, clear: str) -> str:
    return f"watch: {watch}; warning: {warning}; unknown: {unknown}; clear: {clear}"


def _zones(names: Sequence[str] | None) -> str:
    return "every zone" if names is None else ", ".join(dict.fromkeys(names))


def _distance(km: float, unit: str) -> str:
    """In km and in the site's other unit, or else miles, which most presets are written in."""
    other = f"{km / KM_PER_NMI:.3g} nmi" if unit == "nmi" else f"{km / KM_PER_MILE:.3g} mi"
    return f"{other} ({km:.3g} km)"
