"""Remembering what is worked out from the zones' shapes alone, which is slow for thousands."""

import functools
import hashlib
import pickle
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar, cast

from fulmen_core.area import Area

T = TypeVar("T")


def remembered(make: Callable[..., T], zones: Sequence[Area], *more: Hashable) -> T:
    """`make(zones, *more)`, made again only when a zone's shape or the order of zones differs."""
    shapes = [(zone.lat, zone.lon, zone.radius_km, zone.polygon) for zone in zones]
    made = _made_for(hashlib.sha256(pickle.dumps(shapes)).digest(), make, more)
    if not made:
        made.append(make(zones, *more))
    return cast(T, made[0])


# The key holds no zone, so that the settings of the past can be freed.
@functools.lru_cache(maxsize=256)
def _made_for(*_key: Hashable) -> list[Any]:
    return []
