"""Outlines for the zone editor: those in an admin's file, and the rings of an unsaved zone."""

import asyncio
import re
from dataclasses import replace
from typing import Annotated

import shapely
from fastapi import APIRouter, Query, Request
from pydantic import ConfigDict, Field

from fulmen_core.errors import InputError, python_terms
from fulmen_core.messages import Payload
from fulmen_core.outlines import Corners, Outline, outlines_in
from fulmen_core.rules.policy import Zone
from fulmen_hub.console.access import ADMIN
from fulmen_hub.console.plan import ZonePlan, zone_plan
from fulmen_hub.settings.hub import MAX_ZONES

router = APIRouter(prefix="/api/v1/settings", tags=["settings"], dependencies=[ADMIN])

# Less than a config's file may have: decoding JSON holds up every thread of the hub.
MAX_UPLOAD_BYTES = 5_000_000
MOST_SHAPES = MAX_ZONES
# About a centimetre.
_DECIMALS = 7


class UnsavedZone(Zone):
    # FastAPI warns of a body whose model is not built yet.
    model_config = ConfigDict(defer_build=False)


class FoundShape(Payload):
    title: str
    group: str = Field(description="Its `group` in GeoJSON or its folder in KML, if it has one.")
    polygon: Corners = Field(description="Corners as [lat, lon], as a zone takes them.")
    notes: list[str] = Field(description="How the ground differs from the file's shape.")


@router.post("/rings", max_body_size=200_000)
def rings(zone: UnsavedZone) -> ZonePlan:
    """How the map would draw a zone, which has the keys of hub.toml. Nothing is saved."""
    return zone_plan(zone)


@router.post("/outlines", max_body_size=MAX_UPLOAD_BYTES)
async def find_outlines(
    request: Request,
    name: Annotated[str, Query(max_length=255, description="The file's name.")] = "zone",
    join: Annotated[bool, Query(description="Make one shape of those with one name.")] = False,
) -> list[FoundShape]:
    """The shapes in the body, which is a GeoJSON, KML or KMZ file. Nothing is saved."""
    return await asyncio.to_thread(_shapes_in, name, await request.body(), join)


def _shapes_in(name: str, data: bytes, join: bool) -> list[FoundShape]:
    outlines = outlines_in(name, data, grouped=True)
    if not join:
        outlines = [part for outline in outlines for part in _parts(outline)]
    if len(outlines) > MOST_SHAPES:
        raise InputError(
            f"{name}: holds {len(outlines):,} shapes; export the {MOST_SHAPES:,} or fewer"
            " that are your zones"
        )
    return [_found(outline) for outline in outlines]


def _parts(outline: Outline) -> list[Outline]:
    parts = shapely.get_parts(outline.shape)
    if len(parts) == 1:
        return [outline]
    return [
        replace(outline, name=f"{outline.name} {number}", shape=part)
        for number, part in enumerate(parts, 1)
    ]


def _found(outline: Outline) -> FoundShape:
    with python_terms() as notes:
        corners = outline.corners(may_grow=True)
    polygon = [(round(lat, _DECIMALS), round(lon, _DECIMALS)) for lat, lon in corners]
    title, group = (
        re.sub(r"[\x00-\x20]+", " ", text).strip() for text in (outline.name, outline.group)
    )
    return FoundShape(title=title, group=group, polygon=polygon, notes=list(notes))
