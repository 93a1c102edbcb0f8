"""The API's live routes: the site, its levels, its map, and operators' actions."""

from collections.abc import Sequence
from typing import Annotated, get_args

from fastapi import APIRouter, Depends, HTTPException, Query, Response
from pydantic import Field

from fulmen_core.messages import Label, Payload, Text
from fulmen_core.rules.sensed import SENSOR_OF
from fulmen_core.settings import validate
from fulmen_hub.console.access import OPERATOR, VIEWER, Console, RequestBody, ThisConsole
from fulmen_hub.console.accounts import Account
from fulmen_hub.console.box import Box
from fulmen_hub.console.level_news import MOST_IN_FULL, LevelNews
from fulmen_hub.console.live import valid_for_s
from fulmen_hub.console.live_map import MapNews
from fulmen_hub.console.map_layers import MapLayers
from fulmen_hub.console.plan import PlanPart, SitePlan
from fulmen_hub.console.source_health import SiteHealth
from fulmen_hub.console.status import SiteStatus, Statuses
from fulmen_hub.console.strikes import StrikeRows
from fulmen_hub.messages.actions import Action
from fulmen_hub.messages.day_ahead import DayAhead
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.status.advice import Advice, standing_advice
from fulmen_hub.status.day_ahead import current_days

router = APIRouter(prefix="/api/v1", dependencies=[VIEWER], tags=["now"])

Cursor = Annotated[str, Query(max_length=40)]
Names = Annotated[Sequence[Label], Query(max_length=MOST_IN_FULL)]
InView = Annotated[Box, Depends()]


class SiteDayAhead(Payload):
    zones: list[DayAhead]


class ActionRequest(RequestBody):
    """An action. Without `zone` or `group` it is for every zone."""

    kind: Text = Field(examples=list(get_args(Action.model_fields["kind"].annotation)))
    zone: Label | None = None
    group: Text | None = Field(None, description="In place of `zone`: every zone of this group.")
    source: Text | None = Field(None, description="A station, `station/sensor` or a strike feed.")
    duration_s: float | None = Field(
        None, description="The length of a hold, a drill or a time out of service."
    )
    level: Text = Field("warning", description="A drill's level: `watch` or `warning`.")
    note: Text = ""
    hold: Label | None = Field(
        None, description="The id of the hold to release. By default, the caller's own holds."
    )


def _json(text: str, headers: dict[str, str] | None = None) -> Response:
    return Response(text, media_type="application/json", headers=headers)


def require_live(console: Console) -> None:
    if problem := console.live.problem():
        raise HTTPException(503, problem)


@router.get("/site", response_model=SitePlan)
def site(console: ThisConsole, part: Annotated[PlanPart, Query()]) -> Response:
    """Zones with their rings, stations, feeds and units."""
    return _json(console.live.plan().json(part))


@router.get("/advice")
def advice(console: ThisConsole) -> list[Advice]:
    """What the settings leave undone, so that a failure could go unnoticed. None is a fault."""
    return standing_advice(console.config, console.hub.view.now.wall_s)


def _level_headers(console: Console, statuses: Statuses) -> dict[str, str]:
    view = statuses.view
    edition = console.live.plan(view.config).edition
    # A large site's status may have waited its turn behind others.
    if (left_s := valid_for_s(view)) <= 0:
        raise HTTPException(503, "the status ran out before it could be sent")
    return {"Fulmen-Valid-For": f"{left_s:.2f}", "Fulmen-Site": edition}


def _chosen(config: HubConfig, zones: Sequence[str], group: str | None) -> list[str]:
    """A mistake is refused, since an answer with no zones would show no danger."""
    names = {zone.name for zone in config.zones}
    if strangers := [name for name in zones if name not in names]:
        raise HTTPException(404, f"there is no zone called {strangers[0]!r}")
    members = [zone.name for zone in config.zones if group and zone.group == group]
    if group is not None and not members:
        raise HTTPException(404, f"there is no group called {group!r}")
    return list(dict.fromkeys([*zones, *members]))


@router.get("/status", response_model=SiteStatus)
async def status(
    console: ThisConsole, after: Cursor = "", zone: Names = (), group: Text | None = None
) -> Response:
    """Each zone's level. Believe it for `Fulmen-Valid-For` seconds from when you asked.

    Treat every zone as unsafe if the answer's status is not 200.
    """
    await console.live.wait_past(after)
    require_live(console)
    statuses = console.live.statuses()
    names = _chosen(statuses.view.config, zone, group) if zone or group is not None else None
    return _json(await console.live.status(statuses, names), _level_headers(console, statuses))


@router.get("/levels", response_model=LevelNews)
async def levels(
    console: ThisConsole, after: Cursor = "", known: Cursor = "", zone: Names = ()
) -> Response:
    """As `status`, but only the levels that have changed, and only the named zones in full."""
    await console.live.wait_past(after)
    require_live(console)
    statuses = console.live.statuses()
    return _json(console.live.levels(statuses, known, zone), _level_headers(console, statuses))


@router.get("/map", response_model=MapLayers)
async def map_layers(console: ThisConsole) -> Response:
    """Stations and feeds, the kriged field, threatened areas, radar, forecast and coverage."""
    require_live(console)
    return _json(await console.live.map.whole())


@router.get("/map/news", response_model=MapNews)
async def map_news(console: ThisConsole, box: InView, known: Cursor = "") -> Response:
    """As `map`, without the outlines that the caller has."""
    require_live(console)
    return _json(await console.live.map.news(known, box))


@router.get("/health", response_model=SiteHealth)
async def health(console: ThisConsole, search: Text = "", also: Label | None = None) -> Response:
    """How many stations and feeds are in each state, and the worst that match. `also` adds one."""
    require_live(console)
    return _json(await console.live.map.health(search, also))


@router.get("/strikes", response_model=StrikeRows)
async def strikes(console: ThisConsole, box: InView, after: Cursor = "") -> Response:
    """The last hour's strikes. With a box, a flood of them is thinned to what it shows."""
    require_live(console)
    return _json(await console.live.map.strikes(after, box))


@router.get("/day-ahead", response_model=SiteDayAhead)
def day_ahead(console: ThisConsole, zone: Names = ()) -> Response:
    """Each zone's risk of lightning in each of the next 24 hours. It is no level."""
    require_live(console)
    config = console.config
    names = _chosen(config, zone, None) or [one.name for one in config.zones]
    return _json(SiteDayAhead(zones=current_days(console.hub.view, names)).model_dump_json())


@router.post("/actions")
async def act(
    console: ThisConsole, order: ActionRequest, operator: Annotated[Account, OPERATOR]
) -> Action:
    """Takes an action in the caller's name, and answers once the rules have applied it."""
    view = console.hub.view
    # A dialog may have been open while its zone was renamed.
    given = {"by": operator.name, "zone": view.former_names.get(order.zone or "", order.zone)}
    members = [one.name for one in view.config.zones if order.group and one.group == order.group]
    if order.group is not None and not members:
        raise HTTPException(422, f"there is no group called {order.group!r}")
    action = validate(Action, order.model_dump() | given | {"zones": members}, "action")
    zones, named = view.zones, set(action.named)
    if action.zone and all(action.zone != zone.name for zone in console.config.zones):
        raise HTTPException(422, f"there is no zone called {action.zone!r}")
    if action.source and action.source not in _sources(console.config):
        raise HTTPException(422, f"there is no station, sensor or feed called {action.source!r}")
    alarmed = [
        zone.title or zone.name
        for zone in view.config.zones
        if (zone.name in named or not named)
        and zone.name in zones
        and zones[zone.name].level.is_alarm
    ]
    if action.kind == "drill" and alarmed:
        raise HTTPException(409, f"no drill while {alarmed[0]} is under a real watch or warning")
    taken = await console.live.take(action)
    if taken is None:
        raise HTTPException(503, "the hub has not confirmed this action: do not rely on it")
    if taken.kind == "release" and not taken.ended:
        cause = "you have no hold there; to end someone else's, give its id"
        cause = "that hold is not running there" if taken.hold else cause
        raise HTTPException(409, f"nothing was released: {cause}")
    return taken


def _sources(config: HubConfig) -> set[str]:
    stations = {station.name for station in config.stations}
    sensors = {f"{name}/{sensor}" for name in stations for sensor in SENSOR_OF.values()}
    return stations | sensors | {feed.name for feed in config.strike_feeds}
