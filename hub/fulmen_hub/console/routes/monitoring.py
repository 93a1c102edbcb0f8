"""URLs for monitors and feed readers."""

import asyncio
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response

from fulmen_hub.console import cap, metrics
from fulmen_hub.console.access import VIEWER, ThisConsole
from fulmen_hub.console.routes.live import require_live

router = APIRouter(tags=["machines"])


@router.get("/healthz")
async def health(console: ThisConsole) -> dict[str, str]:
    """Answers 200 while the rules are running and this hub leads the site. It needs no login."""
    require_live(console)
    return {"status": "serving"}


@router.get("/metrics", dependencies=[VIEWER], response_class=Response)
def prometheus(console: ThisConsole) -> Response:
    return Response(metrics.metrics_text(console.hub), media_type=metrics.MEDIA_TYPE)


@router.get("/cap/feed.atom", dependencies=[VIEWER], response_class=Response)
async def cap_feed(console: ThisConsole, request: Request, drills: bool = False) -> Response:
    require_live(console)
    feed = await asyncio.to_thread(cap.atom_feed, console.hub, str(request.base_url), drills)
    return Response(feed, media_type=cap.FEED_TYPE)


@router.get("/cap/{identifier}.xml", dependencies=[VIEWER], response_class=Response)
async def cap_alert(console: ThisConsole, identifier: str) -> Response:
    document = await asyncio.to_thread(cap.cap_document, console.hub, identifier)
    if document is None:
        raise HTTPException(404, "no such alert")
    return Response(document, media_type=cap.MEDIA_TYPE)


@router.get("/api/v1/openapi.json", dependencies=[VIEWER], include_in_schema=False)
def openapi(request: Request) -> Any:
    return request.app.openapi()
