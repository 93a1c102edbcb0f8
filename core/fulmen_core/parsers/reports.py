"""What a lightning detector says, whoever made it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class StrikeAt:
    """`identity` holds all that the device said of the strike, so that a repeat shows."""

    range_km: float
    uncertainty_km: float
    identity: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class DetectorStatus:
    """The detector's word on its own health."""

    problem: str | None = None


@dataclass(frozen=True, slots=True)
class Alive:
    """Any other sign of life."""


DetectorReport = StrikeAt | DetectorStatus | Alive
