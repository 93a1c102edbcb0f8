"""What lies under the map. These routes need no site, so the first start serves them too."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

from fulmen_hub.console.ground.world import Ground, ground_json
from fulmen_hub.settings.tiles import TILE_PROVIDERS, TileProvider

router = APIRouter(prefix="/api/v1/map", tags=["now"])

Lat = Annotated[float, Query(ge=-90, le=90)]
Lon = Annotated[float, Query(ge=-360, le=360)]

# One at a time, so that panning pages cannot take the processor from the rules.
_cutter = ThreadPoolExecutor(1, "console-ground")


@router.get("/ground", response_model=Ground)
async def ground(west: Lon, south: Lat, east: Lon, north: Lat) -> Response:
    """Coasts, lakes, borders, rivers, main roads and towns in a box, which may pass 180 degrees."""
    if west >= east or south >= north:
        raise HTTPException(422, "west must be less than east, and south less than north")
    made = await asyncio.wrap_future(_cutter.submit(ground_json, west, south, east, north))
    return Response(made, media_type="application/json")


@router.get("/providers")
async def providers() -> list[TileProvider]:
    """The street and aerial maps that `[console] map` can name."""
    return list(TILE_PROVIDERS.values())
