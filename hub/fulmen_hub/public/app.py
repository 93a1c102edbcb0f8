"""Everything under /public. Its errors are fixed sentences, so that they give nothing away."""

import logging
import re
from collections.abc import Callable
from functools import partial

from pydantic import ValidationError
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from fulmen_core.clock import system_clock
from fulmen_hub.public import pages
from fulmen_hub.public.board import MOST_WHOLE
from fulmen_hub.public.push.browsers import Browser
from fulmen_hub.public.push.subscriptions import Subscriptions
from fulmen_hub.public.snapshots import LIFETIME_S, Snapshot, WaitingRoom
from fulmen_hub.settings.public import PATH
from fulmen_hub.store.database import cause

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 16_384
# A page that finds no place to wait asks again after this long.
PAUSE_S = 3
# So does a page of so many zones that one of them is always changing.
PAUSE_OF_MANY_S = 2
_LONGEST_SEARCH = 100
_PAGES: dict[str, Callable[[Request, Snapshot], Response]] = {
    "": pages.page,
    "widget": pages.widget,
    "sign": pages.sign,
    "manifest.json": pages.manifest,
    **{name: partial(pages.file, name) for name in pages.FILES},
}
_PUSH = ("push/subscribe", "push/check", "push/leave")
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class PublicApp:
    """`others` serves the rest of the port.

    Beside it, only the requests that have a place to wait keep their connection, so that no crowd
    can use up those that `others` needs.
    """

    def __init__(
        self,
        latest: Callable[[], Snapshot],
        subscriptions: Subscriptions,
        places: int,
        others: ASGIApp | None = None,
    ) -> None:
        self._latest, self._subscriptions, self._others = latest, subscriptions, others
        self._room = WaitingRoom(latest, places)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_ours = f"{scope['path']}/".startswith(f"{PATH}/")
        if self._others and not is_ours:
            return await self._others(scope, receive, send)
        try:
            if not (is_ours and (latest := self._latest()).boards.zones):
                raise HTTPException(404)
            response = await self._answer(Request(scope, receive), latest)
        except HTTPException as error:
            response = JSONResponse({"detail": error.detail}, error.status_code)
        except ClientDisconnect:
            return None
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        if self._others:
            response.headers.setdefault("Connection", "close")
        return await response(scope, receive, send)

    async def _answer(self, request: Request, latest: Snapshot) -> Response:
        name = request.scope["path"][len(PATH) + 1 :]
        if request.method == "POST" and name in _PUSH:
            return await self._push(name, request, latest)
        if request.method in ("GET", "HEAD"):
            if name == "status":
                return await self._status(request, latest)
            if name == "push/key":
                return await self._push(name, request, latest)
            if name in _PAGES:
                return _PAGES[name](request, latest)
        raise HTTPException(404)

    async def _status(self, request: Request, latest: Snapshot) -> Response:
        began_s, query, headers = system_clock().mono_s, request.query_params, {}
        scope = pages.scope_of(request)
        if len(latest.boards.within(scope)) > MOST_WHOLE:
            headers["Fulmen-Pause"] = str(PAUSE_OF_MANY_S)
        if self._room.full:
            headers["Fulmen-Pause"] = str(PAUSE_S)
        elif latest.live and query.get("after") == latest.edition(scope):
            await self._room.wait_past(scope, latest.edition(scope))
            latest, headers["Connection"] = self._latest(), "keep-alive"
        if not latest.boards.zones:
            raise HTTPException(404)
        if not latest.live:
            raise HTTPException(503, "No level is known. Treat every zone as unsafe.")
        headers |= {
            # From the request, which the page can time on its own clocks.
            "Fulmen-Valid-For": f"{latest.decided_s + LIFETIME_S - began_s:.2f}",
            "Fulmen-Edition": latest.edition(scope),
            # By this the page knows that no cache has given it the answer to another request.
            "Fulmen-Asked": re.sub(r"[^0-9a-z]", "", query.get("asked", "")[:32]),
        }
        start = query.get("start", "")[:6]
        search = query.get("search", "")[:_LONGEST_SEARCH]
        json, gzipped = latest.answer(scope, search, int(start) if start.isdecimal() else 0)
        if "gzip" not in request.headers.get("Accept-Encoding", ""):
            return Response(json, 200, headers, "application/json")
        headers["Content-Encoding"] = "gzip"
        return Response(gzipped, 200, headers, "application/json")

    async def _push(self, name: str, request: Request, latest: Snapshot) -> Response:
        if not latest.settings.pushes and name != "push/leave":
            raise HTTPException(404)
        address, desk = request.client.host if request.client else "", self._subscriptions
        zones = latest.boards.zones
        try:
            if name == "push/key":
                return JSONResponse({"key": await desk.public_key(address)})
            browser = await _browser(request)
            if name == "push/check":
                found = await desk.check(browser, address)
                titles = {key: zones[key].title for key in found["zones"] if key in zones}
                return JSONResponse(found | {"titles": titles})
            if name == "push/leave":
                await desk.leave(browser, address)
            elif browser.zones and browser.zones <= zones.keys():
                await desk.subscribe(browser, address, latest.settings.subscriptions)
            else:
                raise HTTPException(422, "Choose at least one of the zones on this page.")
        except (SQLAlchemyError, OSError) as error:
            log.debug("a subscription could not be read or stored: %s", cause(error))
            raise HTTPException(503, "Alerts cannot be changed just now. Try again.") from None
        return JSONResponse({})


async def _browser(request: Request) -> Browser:
    # No other site can make its visitors' browsers send this type.
    if not request.headers.get("Content-Type", "").startswith("application/json"):
        raise HTTPException(415)
    body = b""
    async for part in request.stream():
        if len(body := body + part) > MAX_BODY_BYTES:
            raise HTTPException(413)
    try:
        return Browser.model_validate_json(body)
    except ValidationError:
        raise HTTPException(422, "Alerts cannot be sent to this browser. Try another.") from None
