"""What the first start's page asks of the hub."""

import logging
import shlex
import threading
import time
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import Field

from fulmen_core.geometry import Place
from fulmen_core.messages import Payload
from fulmen_core.rules.policy import Preset
from fulmen_hub.console.access import ADMIN, RequestBody
from fulmen_hub.console.accounts import Account, Accounts, Role, new_user
from fulmen_hub.console.first_start.claim import Claim, refuse_if_unencrypted
from fulmen_hub.console.first_start.new_hub import Answers, Machine, checked_config, write_site
from fulmen_hub.console.routes.accounts import TypedText, set_cookie
from fulmen_hub.console.routes.pages import page
from fulmen_hub.console.routes.targets import TargetToTry, TrialResult, tried
from fulmen_hub.console.sessions import Sessions, cookie_name
from fulmen_hub.editing.choices import Choices, choices_at
from fulmen_hub.editing.problems import Invalid, Problem
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.setup.mosquitto import BrokerFolder

log = logging.getLogger(__name__)

router = APIRouter(prefix="/api/v1/first-start", max_body_size=200_000)
pages = APIRouter(include_in_schema=False)


@dataclass
class FirstStart:
    """`config` is what the answers so far would make."""

    machine: Machine
    claim: Claim
    config: HubConfig | None = None
    done: threading.Event = field(default_factory=threading.Event)


async def _first_start(request: Request) -> FirstStart:
    first_start: FirstStart = request.app.state.first_start
    if first_start.done.is_set():
        raise HTTPException(409, "the site has been set up, and the hub is starting")
    return first_start


ThisStart = Annotated[FirstStart, Depends(_first_start)]


class FirstAdmin(RequestBody):
    code: TypedText
    name: TypedText
    password: TypedText


class Progress(Payload):
    admin: str | None = Field(description="Null until this browser has claimed the hub.")
    csrf_token: str = ""


class Objections(Payload):
    errors: list[Problem]


class Started(Payload):
    broker_command: str | None = Field(description="Starts Mosquitto, if it was set up.")


@pages.get("/")
async def first_page() -> Response:
    return page("first_start")


@pages.get("/login")
async def login() -> Response:
    """Where a page goes when another browser has taken its claim."""
    return RedirectResponse("/", 303)


@pages.get("/kiosk")
@pages.get("/api/v1/status")
async def not_set_up() -> Response:
    raise HTTPException(503, "this hub has no site yet, and gives no warnings")


@router.get("")
async def progress(start: ThisStart, request: Request) -> Progress:
    admin = start.claim.caller(request)
    return Progress(admin=admin and admin.name, csrf_token=start.claim.csrf_token if admin else "")


@router.post("/claim", dependencies=[Depends(refuse_if_unencrypted)])
async def claim(
    start: ThisStart, first: FirstAdmin, request: Request, response: Response
) -> Progress:
    """Nothing is awaited here, so two requests with one code cannot both pass."""
    start.claim.check(first.code)
    admin = new_user(first.name, Role.ADMIN, first.password)
    set_cookie(request, response, start.claim.cookie_name, start.claim.take(admin))
    return Progress(admin=admin.name, csrf_token=start.claim.csrf_token)


@router.get("/choices", dependencies=[ADMIN])
def offered(
    lat: Annotated[float, Query(ge=-90, le=90)],
    lon: Annotated[float, Query(ge=-180, le=180)],
    preset: Preset = "default",
) -> Choices:
    return choices_at(Place(lat, lon), preset)


@router.post("/check", dependencies=[ADMIN])
def check(start: ThisStart, answers: Answers) -> Objections:
    try:
        start.config = checked_config(start.machine, answers)
    except Invalid as refusal:
        return Objections(errors=refusal.problems)
    return Objections(errors=[])


@pages.post("/api/v1/outputs/test")
async def try_target(
    start: ThisStart, target: TargetToTry, admin: Annotated[Account, ADMIN]
) -> TrialResult:
    if not start.config:
        raise HTTPException(409, "give the site's position first")
    return await tried(target, start.config, admin.name, time.time())


@router.post("/finish")
async def finish(
    start: ThisStart,
    answers: Answers,
    admin: Annotated[Account, ADMIN],
    request: Request,
    response: Response,
) -> Started:
    """Writes the site's files, and logs this browser in to the console that then starts."""
    config = write_site(start.machine, answers, admin.name)
    try:
        Accounts(config.state_dir).add(admin)
        set_cookie(request, response, cookie_name(config), Sessions(config.state_dir).begin(admin))
    finally:
        start.done.set()
    response.delete_cookie(start.claim.cookie_name)
    if not answers.host:
        return Started(broker_command=None)
    command = f"mosquitto -c {shlex.quote(str(BrokerFolder.of(config.brokers, '').config))}"
    log.info("Unless systemd or Compose does so, start the broker: %s", command)
    return Started(broker_command=command)
