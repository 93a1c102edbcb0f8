"""What the rules see. Times are on the caller's monotonic clock."""

import math
from dataclasses import dataclass
from enum import StrEnum

from fulmen_core.area import Area
from fulmen_core.geometry import Place
from fulmen_core.rules.peals import Repeats


class EvidenceKind(StrEnum):
    FIELD = "field"
    """A mill's smoothed field at `place`; `value` is in V/m."""
    STRIKE = "strike"
    """Lightning measured at `place`, or `range_km` from it, to within `uncertainty_km`."""
    HINT = "hint"
    """One sensor's unconfirmed sign of lightning, placed like a strike."""
    FORECAST = "forecast"
    """A model or an interpolation has passed its own threshold at `place`."""
    FORECAST_WARNING = "forecast_warning"
    """A forecast says that lightning may strike soon. Its warning lasts `hold_s`."""
    FORECAST_KEEPS_WARNING = "forecast_keeps_warning"
    """The same, but only strong enough to keep a warning going that is already on."""
    THUNDER_HEARD = "thunder_heard"
    MANUAL_HOLD = "manual_hold"
    """`value` is the hold's length in seconds."""
    RELEASE = "release"
    """Ends the manual hold that `hold` names, and nothing else."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """Something that may raise a level.

    It concerns `zone` if that is given, else the zones near `place`, else every zone.

    `sensor` is the kind of sensor (mill, microphone, antenna, detector, feed): a hint warns only
    when two kinds agree. The reason that operators read begins with `text`. `extent` has the other
    places that a flash reached, and `lag_s` is how late its source is allowed to be.
    """

    source: str
    kind: EvidenceKind
    at_s: float
    value: float = 0.0
    place: Place | None = None
    range_km: float = 0.0
    uncertainty_km: float = 0.0
    zone: str | None = None
    sensor: str = ""
    in_cloud: bool = False
    text: str = ""
    unit: str | None = None
    model: str | None = None
    extent: tuple[Place, ...] = ()
    lag_s: float = 0.0
    hold: str | None = None
    hold_s: float = math.inf
    repeats: Repeats | None = None
    """How often a hint must come to raise a watch by itself, if once is too little."""
    located: bool = True
    """False for a strike that is only known to be within `uncertainty_km` of a sensor's place."""


class Covering(StrEnum):
    """The kinds of source that can give coverage."""

    MILLS = "mills"
    STRIKES = "strikes"


@dataclass(frozen=True, slots=True)
class Source:
    """A mill at a place, or a strike feed that spans an area (None for everywhere).

    A feed whose warnings can come too late gives how late in `late_s`. It covers a zone alone only
    if the user has accepted that.
    """

    name: str
    kind: Covering
    sees: Place | Area | None
    late_s: float = 0.0
    lateness_accepted: bool = False


@dataclass(frozen=True, slots=True)
class Coverage:
    """`source` missed nothing from `start_s` to `end_s`, and is overdue `grace_s` after that.

    If `whole`, this replaces all of the source's earlier coverage, and `after` is the problem that
    made its coverage begin again at `start_s`.
    """

    source: str
    start_s: float
    end_s: float
    grace_s: float
    whole: bool = False
    after: str | None = None


@dataclass(frozen=True, slots=True)
class Outage:
    """`source` stopped covering at `at_s`. `problem` says why and how to mend it."""

    source: str
    at_s: float
    problem: str


@dataclass(frozen=True, slots=True)
class Unheard:
    """The messages of `source` are held up at `where`, so it does not cover for now.

    Another of these with no `problem` ends that. Unlike an outage it leaves no gap in coverage,
    because the messages may all still arrive.
    """

    source: str
    where: str
    problem: str | None


Input = Evidence | Coverage | Outage | Unheard
