"""What the registry records about each kind of model.

An entry names its code as "module:attribute" and never imports it, so listing models is quick.
"""

from dataclasses import dataclass, field
from typing import Literal

InputKind = Literal[
    "reports", "indices", "months", "mills", "strikes", "satellite", "radar", "volumes"
]
# A hub runs only the survey methods that look no further ahead than this.
LIVE_WITHIN_S = 6 * 3600


@dataclass(frozen=True)
class Switch:
    """The setting that stops a model from running: `key`, in a sensor's table or in [forecast]."""

    table: Literal["mill", "sound_card", "forecast"]
    key: str

    def setting(self, name: str) -> dict[str, bool | list[str]]:
        """What to put in the table to switch off the model called `name`."""
        return {self.key: [name] if self.key == "off" else False}


MILL_MODELS = Switch("mill", "models")
SOUND_CARD_OFF = Switch("sound_card", "off")
FORECAST_OFF = Switch("forecast", "off")


@dataclass(frozen=True, kw_only=True)
class ModelEntry:
    """`summary` is the model's line in the help. `switch` is None if no site ever runs it.

    `train_command` and `predict_command` say which set of arguments `fulmen train NAME` and
    `fulmen predict NAME` take, and are None where there is no such command. `trial` names the
    function that compares a newly trained model with the one in use. Without one, a model cannot
    be installed at a hub.
    """

    summary: str
    changes_level: bool
    switch: Switch | None
    shipped: bool = False
    train_command: str | None = None
    predict_command: str | None = None
    trial: str | None = None

    @property
    def description(self) -> str:
        return self.summary


@dataclass(frozen=True, kw_only=True)
class GriddedEntry(ModelEntry):
    """A network that forecasts maps. `network` builds it in torch, given its width."""

    network: str
    switch: Switch | None = FORECAST_OFF


@dataclass(frozen=True, kw_only=True)
class NowcastEntry(GriddedEntry):
    """One of the networks that together forecast the next hour."""

    changes_level: bool = True
    shipped: bool = True
    trial: str | None = "fulmen_models.nowcast.trial:trial"


@dataclass(frozen=True, kw_only=True)
class OutlookEntry(GriddedEntry):
    """A network for hours 1 to 6, which is too far ahead for a watch.

    It reads `inputs`. Its loss is taken over squares of `pools` cells, to forgive a near miss.
    """

    inputs: tuple[str, ...] = ("wrf", "lightning")
    pools: tuple[int, ...] = (1,)
    changes_level: bool = False
    train_command: str | None = "outlook"
    trial: str | None = "fulmen_models.outlook.trial:trial"


@dataclass(frozen=True, kw_only=True)
class Method(ModelEntry):
    """A model that gives one row of numbers for each sample, as the survey's smaller methods do.

    `features` turns records into samples, `truth` labels them, and `fit` makes an ONNX graph. It
    forecasts lightning within `radius_km` in `window_s` after a sample's time. `outputs` name the
    graph's columns. If the first is `probability` it is calibrated, and otherwise it is a count.
    """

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
    changes_level: bool = field(init=False)
    switch: Switch | None = field(init=False)
    train_command: str | None = "method"
    predict_command: str | None = "method"
    trial: str | None = "fulmen_models.survey.trial:trial"

    def __post_init__(self) -> None:
        # Derived, so that no entry can run at a hub without a switch.
        object.__setattr__(self, "changes_level", self.is_live)
        object.__setattr__(self, "switch", FORECAST_OFF if self.is_live else None)

    @property
    def description(self) -> str:
        return f"{self.summary} Forecasts {self.event}."

    @property
    def is_count(self) -> bool:
        return self.outputs[0] != "probability"

    @property
    def is_live(self) -> bool:
        """Whether a hub runs it once it is installed."""
        return self.window_s[1] <= LIVE_WITHIN_S

    @property
    def is_for_points(self) -> bool:
        """False if it forecasts only for the one station or network that it was trained on."""
        return self.source in ("strikes", "satellite", "radar", "volumes")
