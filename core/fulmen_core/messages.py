"""What stations and the hub say to each other. Within v1 fields are only ever added."""

from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, field_serializer

from fulmen_core.quality import Quality
from fulmen_core.topics import NAME_PATTERN

MAX_MESSAGE_BYTES = 262_144
# Room for a report of over 100,000 strikes.
MAX_REPORT_BYTES = 10_000_000
MAX_BLOCK_READINGS = 1000
MAX_CLOCK_SKEW_S = 10.0
HEALTH_REPEAT_S = 5.0
# Begins the name of the fault of one of several brokers, at a station and at the hub alike.
BROKER_FAULT = "broker/"

Label = Annotated[str, Field(pattern=f"^{NAME_PATTERN}$")]
# PostgreSQL cannot store NUL in text.
Text = Annotated[str, Field(max_length=500, pattern=r"^[^\x00]*$")]
Counter = Annotated[int, Field(ge=0, lt=2**53)]
Elapsed = Annotated[float, Field(ge=0, le=1e10)]
Value = Annotated[float, Field(ge=-1e9, le=1e9)]
Reach = Annotated[float, Field(ge=0, le=2000)]


class Payload(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        serialize_by_alias=True,
        hide_input_in_errors=True,
        defer_build=True,
    )


class Message(Payload):
    schema_version: Literal["fulmen/v1"] = Field(default="fulmen/v1", alias="schema")


class FromStation(Message):
    site: Label
    station: Label
    boot: Label = Field(description="New each time that the agent starts.")
    observed_at: AwareDatetime = Field(description="By the station's clock, which may be wrong.")
    uptime_s: Value = Field(description="The same moment, in monotonic seconds since the boot.")


class Measured(FromStation):
    """A message that stays in the station's outbox until the hub has committed it."""

    sequence: Counter = Field(description="Counts readings and detections, from 1 in each boot.")
    sensor: Label
    sent_at: AwareDatetime | None = Field(default=None, description="When it was last sent.")
    age_s: Elapsed = Field(default=0, description="Its age when sent; never an overestimate.")
    earlier_boot: bool = Field(default=False, description="Sent after the agent restarted.")


class Readings(Measured):
    """A block of one mill's readings, evenly spread over the `span_s` up to `observed_at`."""

    kind: Literal["field"] = "field"
    span_s: float = Field(ge=0, le=3600)
    field_v_per_m: list[Value | None] = Field(min_length=1, max_length=MAX_BLOCK_READINGS)
    quality: list[Quality] = Field(min_length=1, max_length=MAX_BLOCK_READINGS)
    peak_v_per_m: Value | None = Field(description="The strongest smoothed field, with its sign.")
    after_gap: bool = False
    problem: Text | None = Field(default=None, description="Why this block gives no coverage.")
    follows: Counter = Field(description="The sequence of this mill's previous block, or 0.")

    @field_serializer("quality", when_used="json")
    def _as_text(self, quality: list[Quality]) -> list[str]:
        """Looking up each member's value would be half the work of writing a block."""
        return list(quality)

    @property
    def mean_v_per_m(self) -> float | None:
        values: list[Any] = self.field_v_per_m
        try:
            return float(sum(values) / len(values))
        except TypeError:
            # Few blocks lack a value, and a hub takes thousands of means a second.
            values = [value for value in values if value is not None]
            return sum(values) / len(values) if values else None


class Detection(Measured):
    kind: Label = Field(
        description="threshold and step (value in V/m), probability, field_watch, thunder, roll (a"
        " peal that lasted) and sferic (0 to 1), anomaly (a score), range (flash-to-bang) or"
        " report (from a lightning detector)."
    )
    value: Value
    range_km: Reach | None = None
    uncertainty_km: Reach | None = None
    model: Text | None = None
    clip: Text | None = Field(default=None, description="The name of a sound clip as evidence.")


class Health(FromStation):
    """A station's faults and backlog. It is repeated every five seconds and never queued."""

    kind: Literal["health"] = "health"
    faults: dict[Text, Text] = Field(max_length=100)
    backlog: Counter = Field(description="Messages that the hub has yet to commit.")
    dropped: Counter = Field(description="Messages ever lost to the outbox's bound or to damage.")
    relays: dict[Label, bool] = Field(default={}, max_length=32, description="True while safe.")
    sensors: dict[Label, list[Label]] = Field(
        default={},
        max_length=100,
        description="What each sensor is: a mill, microphone, antenna or detector.",
    )
    clock_lead_s: float | None = Field(
        default=None,
        description="The station's clock less the last ack's `hub_time`, as that ack arrived.",
    )


class Ack(Message):
    """The hub has committed these inclusive ranges of sequence numbers, by boot."""

    site: Label
    station: Label
    ranges: dict[Label, list[tuple[Counter, Counter]]]
    hub_time: AwareDatetime
    window: int = Field(
        ge=1, le=10_000, description="How many backlog messages may await an ack at once."
    )
