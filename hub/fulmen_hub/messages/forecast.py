"""A zone's forecast, as it is stored and published."""

from pydantic import AwareDatetime, Field

from fulmen_core.messages import Label, Message, Text


class ZoneForecast(Message):
    """Silence means that nothing is forecast, not that lightning is unlikely."""

    site: Label
    zone: Label
    issued_at: AwareDatetime
    source: Label = Field(
        default="nowcast", description="`nowcast`, or `outlook` for hours 1 to 6."
    )
    model: Text
    inputs: list[Label] = Field(default=[], description="The fresh inputs that it was made from.")
    probability: dict[int, float] = Field(
        description="Of lightning within 8 km, by minutes ahead: at any time up to then in a"
        " nowcast, and in the hour that ends then in an outlook."
    )
    lpi_j_per_kg: dict[int, float] = Field(
        default={},
        description="WRF's highest lightning potential within 8 km in the hour that ends then."
        " An outlook has this in place of probabilities until the site has trained a network.",
    )
    watch: Text | None = Field(default=None, description="Why this forecast raises a watch.")
    value: float = Field(default=0.0, description="The probability that `watch` rests on.")
