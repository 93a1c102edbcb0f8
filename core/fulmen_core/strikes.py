"""What a strike feed tells the hub."""

from typing import Self

from pydantic import AwareDatetime, Field, model_validator

from fulmen_core.messages import Message, Payload, Reach
from fulmen_core.ranges import Span
from fulmen_core.settings import Latitude, Longitude

MAX_EXTENT_POINTS = 64


class Strike(Payload):
    time: AwareDatetime
    lat: Latitude
    lon: Longitude
    in_cloud: bool = False
    uncertainty_km: Reach = 0.0
    extent: list[tuple[Latitude, Longitude]] = Field(
        default_factory=list,
        max_length=MAX_EXTENT_POINTS,
        exclude_if=lambda points: not points,
        description="Other points that the flash reached, as [lat, lon]. The nearest one counts.",
    )


class StrikeReport(Message):
    """New strikes, and the interval for which the feed has now sent every strike.

    A feed sends a report even when there is no lightning, because only the interval gives coverage.
    """

    strikes: list[Strike] = Field(
        description="Required, so that a misspelt key cannot pass for calm weather."
    )
    complete_from: AwareDatetime | None = None
    complete_through: AwareDatetime | None = None

    @model_validator(mode="after")
    def _an_interval(self) -> Self:
        start, end = self.complete_from, self.complete_through
        if (start is None) != (end is None) or (start and end and start > end):
            raise ValueError("complete_from and complete_through must come together, in order")
        return self

    @property
    def span(self) -> Span | None:
        start, end = self.complete_from, self.complete_through
        return (start.timestamp(), end.timestamp()) if start and end else None
