"""The part of the world that a page's map shows."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Query


@dataclass(frozen=True)
class Box:
    """In degrees. It may pass 180 degrees, and is the whole world by default."""

    west: Annotated[float, Query(ge=-720, le=720)] = -180.0
    south: Annotated[float, Query(ge=-90, le=90)] = -90.0
    east: Annotated[float, Query(ge=-720, le=720)] = 180.0
    north: Annotated[float, Query(ge=-90, le=90)] = 90.0

    def holds(self, lat: Any, lon: Any) -> Any:
        """For one place, or for arrays of them."""
        across = (lon - self.west) % 360 <= self.east - self.west
        return across & (lat >= self.south) & (lat <= self.north)
