"""The survey's smaller methods. Their code is named, not imported, so that help stays quick."""

from dataclasses import dataclass, replace
from typing import Literal

from fulmen_core.units import MILL_REACH_KM

InputKind = Literal[
    "reports", "indices", "months", "mills", "strikes", "satellite", "radar", "volumes"
]


@dataclass(frozen=True, kw_only=True)
class Method:
    """`features` is under `survey.features`; `fit` and `truth` are under `survey.training`.

    It forecasts lightning within `radius_km` in `window_s` after a sample's time. `outputs` name
    its graph's columns; a first one called `probability` is calibrated, and any other is a count.
    """

    summary: str
    source: InputKind
    features: str
    fit: str
    truth: str
    event: str
    plain_rule: str
    cadence_s: float
    window_s: tuple[float, float]
    radius_km: float = 8.0
    outputs: tuple[str, ...] = ("probability",)
    steps: int = 0

    @property
    def is_count(self) -> bool:
        return self.outputs[0] != "probability"

    @property
    def is_live(self) -> bool:
        """Whether it looks near enough ahead for a hub to serve it."""
        return self.window_s[1] <= 6 * 3600

    @property
    def is_for_points(self) -> bool:
        """As opposed to the one station or network that it was trained for."""
        return self.source in ("strikes", "satellite", "radar", "volumes")


_PAKDAMAN = Method(
    summary="Station weather: undersampling and shallow networks.",
    source="reports",
    features="station:reports",
    fit="pakdaman:networks",
    truth="truth:reported_thunder",
    event="thunder at the station in the next 3 h",
    plain_rule="thunder now, else the month and hour",
    cadence_s=3600,
    window_s=(0, 3 * 3600),
)
_MOON = Method(
    summary="Daily indices: undersampling and a support vector machine.",
    source="indices",
    features="station:indices",
    fit="moon:machines",
    truth="truth:any_counted",
    event="lightning on the day of the indices",
    plain_rule="the best single index",
    cadence_s=86_400,
    window_s=(0, 86_400),
)
_AZAD = Method(
    summary="Monthly climate: forest selection, EEMD and a network.",
    source="months",
    features="monthly:months",
    fit="azad:network",
    truth="truth:counted",
    event="next month's count",
    plain_rule="the calendar month's mean",
    cadence_s=31 * 86_400,
    window_s=(0, 31 * 86_400),
    outputs=("count",),
)
_SCHOEN = Method(
    summary="Satellite: boosting on the error of optical flow.",
    source="satellite",
    features="patches:flow_error",
    fit="schoen:boosting",
    truth="truth:struck",
    event="lightning within 8 km in the next 30 min",
    plain_rule="the coldest cloud top nearby",
    cadence_s=900,
    window_s=(0, 1800),
)

METHODS = {
    "pakdaman": _PAKDAMAN,
    "pakdaman-tree": replace(
        _PAKDAMAN,
        summary="Station weather: undersampling and decision trees.",
        fit="pakdaman:trees",
    ),
    "johari": replace(
        _PAKDAMAN,
        summary="Station weather: a back-propagation network, four hours ahead.",
        fit="johari:network",
        event="thunder at the station 4 to 6 h ahead",
        window_s=(4 * 3600, 6 * 3600),
        steps=1500,
    ),
    "moon": _MOON,
    "moon-forest": replace(
        _MOON, summary="Daily indices: undersampling and a random forest.", fit="moon:forests"
    ),
    "azad": _AZAD,
    "azad-svm": replace(
        _AZAD,
        summary="Monthly climate: forest selection, EEMD and a support vector machine.",
        fit="azad:machine",
    ),
    "schoen": _SCHOEN,
    "brodehl": replace(
        _SCHOEN,
        summary="Satellite: a residual U-Net.",
        features="patches:infrared",
        fit="brodehl:u_net",
        truth="truth:struck_map",
        steps=800,
    ),
    "bao": Method(
        summary="Mill network: a sparse autoencoder, a residual CNN and an MLP for position.",
        source="mills",
        features="mills:network_image",
        fit="bao:network",
        truth="truth:struck_network",
        event="a ground stroke within 5 nmi of any mill in the next 15 min",
        plain_rule="the strongest or the mean abs(E)",
        cadence_s=60,
        window_s=(0, 900),
        radius_km=MILL_REACH_KM,
        outputs=("probability", "east_km", "north_km"),
        steps=300,
    ),
    "essa": Method(
        summary="Flash history: a stacked LSTM for flash density.",
        source="strikes",
        features="flashes:history",
        fit="essa:network",
        truth="truth:density",
        event="lightning within 8 km in the next hour",
        plain_rule="the best recent count in a ring",
        cadence_s=600,
        window_s=(0, 3600),
        outputs=("probability", "flashes_1h", "flashes_3h"),
        steps=2000,
    ),
    "lu": Method(
        summary="Radar volumes: a sliding-window CNN on nine layers.",
        source="volumes",
        features="patches:echo_layers",
        fit="lu:network",
        truth="truth:struck",
        event="lightning within 8 km in the next 10 min",
        plain_rule="the strongest echo nearby in the best layer",
        cadence_s=600,
        window_s=(0, 600),
        steps=800,
    ),
    "guastavino": Method(
        summary="Radar: a recurrent convolutional network with a TSS ensemble.",
        source="radar",
        features="patches:echo_sequence",
        fit="guastavino:ensemble",
        truth="truth:struck",
        event="lightning within 8 km in the next hour",
        plain_rule="the strongest echo nearby",
        cadence_s=600,
        window_s=(0, 3600),
        steps=1000,
    ),
}
