"""A simulated site's hub.toml, with the changes that are in it at the moment."""

from datetime import datetime
from zoneinfo import ZoneInfo

from support.simulation.changes import LENGTHEN, LONGER_S, WIDEN, source_removed, zones_changed
from support.simulation.network import broker_tables
from support.simulation.scheduler import EPOCH_S
from support.simulation.weather import FORECAST_SETTINGS
from support.sites import at

RENAMED = "-renamed"
TIME_ZONE = "Asia/Kathmandu"


def hub_table(layout, changes, feeds):
    """`changes` has the steps that are in force, and `feeds` the providers' tables."""
    kinds = {step.kind for step in changes}
    gone = {source_removed(layout, step) for step in changes}
    zones = [_zone(layout, zone, changes) for zone in layout.zones]
    zones = [zone for zone in zones if zone] or [_zone(layout, layout.zones[0], ())]
    stations = [
        {"name": name, "mill": bool(cadence_s), **at(zone.east_km, 1)}
        for name, (zone, cadence_s) in layout.stations.items()
    ]
    webhooks = [_webhook("crew")]
    if "add a zone" in kinds:
        zones.append({"name": "extra", **at(-12, 5), "dwell": f"{layout.dwell_s} s"})
    if "add a station" in kinds:
        stations.append({"name": "extra", **at(1, -1)})
    if "add a feed" in kinds:
        feeds = [*feeds, {"name": "spare", "area": {**at(0), "radius": "300 km"}}]
    if "grow a feed" in kinds:
        feeds = list(map(_grown, feeds))
    if "add a recipient" in kinds:
        webhooks.append(_webhook("guests"))
    sirens = [zone.name for zone in layout.zones if zone.siren]
    outputs = {"lasting": "20 s", "sirens": sirens, "webhook": webhooks}
    if layout.hours:
        webhooks.append(_webhook("shift") | {"schedule": "open"})
        outputs["schedule"] = [{"name": "open", "hours": list(map(_hours, layout.open_spans))}]
        outputs["siren_schedules"] = dict.fromkeys(sirens, "open")
    return {
        "site": "field",
        "time_zone": TIME_ZONE,
        "broker": {"embedded": True} if layout.embedded else broker_tables(layout),
        "zone": zones,
        "station": [one for one in stations if one["name"] not in gone],
        "feed": [one for one in feeds if one["name"] not in gone],
        "forecast": FORECAST_SETTINGS,
        "retention": {"full_rate": "30 d"} if "keep data longer" in kinds else {},
        "outputs": outputs,
    }


def _zone(layout, zone, changes):
    """None for a zone that has been removed."""
    own = [one for one in changes if layout.zones[one.choice % len(layout.zones)] is zone]
    kinds = {step.kind for step in own}
    if "remove a zone" in kinds:
        return None
    east_km, north_km = zone.east_km, 45 * ("move" in kinds)
    for step in (step for step in changes if step.kind == "swap places"):
        if zone.name in (pair := zones_changed(layout, step)):
            [east_km] = (z.east_km for z in layout.zones if z.name in pair and z is not zone)
    offsets = ((-1, -1), (1, -1), (0, 1))
    corners = [list(at(east_km + x, north_km + y).values()) for x, y in offsets]
    circle = {**at(east_km, north_km), "radius": "1 km"}
    watch_km, warning_km = 25 if kinds & {"widen zone", WIDEN} else 20, 10
    if "narrow" in kinds:
        watch_km, warning_km = 2, 1
    return {
        "name": zone.name + RENAMED * bool(kinds & {"rename zone", "give a new name"}),
        # The console writes an id when it renames a zone.
        "id": zone.name if "give a new name" in kinds else None,
        "title": "The zone" if "give a title" in kinds else None,
        "watch_radius": f"{watch_km} km",
        "warning_radius": f"{warning_km} km",
        "dwell": f"{layout.dwell_s + LONGER_S * (LENGTHEN in kinds)} s",
        "requires": ["mills"] * bool(zone.mills) + ["strikes"] * bool(layout.feeds),
        "forecast_warns": zone.forecast_warns,
        **({"polygon": corners} if zone.polygon else circle),
    }


def _grown(feed):
    # A satellite may not see a larger area.
    if "area" not in feed or "goes" in feed:
        return feed
    radius_km = float(feed["area"]["radius"].removesuffix(" km")) + 100
    return feed | {"area": feed["area"] | {"radius": f"{radius_km} km"}}


def _webhook(name):
    return {"name": name, "url": f"http://webhook/{name}", "key": "k" * 16}


def _hours(span):
    times = (datetime.fromtimestamp(EPOCH_S + s, ZoneInfo(TIME_ZONE)) for s in span)
    return dict(zip(("from", "to"), (f"{time:%H:%M}" for time in times), strict=True))
