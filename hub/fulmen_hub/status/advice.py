"""What a site's settings leave undone, so that a failure could go unnoticed."""

from collections.abc import Iterator
from datetime import datetime

from pydantic import Field

from fulmen_core.messages import Payload
from fulmen_hub.sending.people import flaw_in
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.settings.schedules import joined

LOOK_AHEAD_S = 14 * 86_400.0


class Advice(Payload):
    name: str = Field(description="faults, fault_hours, dead_man, or outputs/<target>.")
    text: str = Field(description="What is missing and how to mend it.")


def standing_advice(config: HubConfig, wall_s: float) -> list[Advice]:
    """It changes only with the settings and, slowly, the time: keep it for a minute or so."""
    return [Advice(name=name, text=text) for name, text in _advice(config, wall_s)]


def _advice(config: HubConfig, wall_s: float) -> Iterator[tuple[str, str]]:
    outputs = config.outputs
    on_call = {route.schedule for route in outputs.routes if route.faults}
    if not on_call:
        text = "Nobody is told when a sensor or feed fails. Have a recipient get faults."
        yield "faults", text
    elif None not in on_call and (gap := _first_gap(config, on_call, wall_s)):
        text = f"Nobody is told of faults {gap}. Have a recipient get faults in those hours."
        yield "fault_hours", text
    if not outputs.dead_man_url:
        text = "Nothing watches the hub, so nobody is told if it stops. Set up a dead-man ping."
        yield "dead_man", text
    for recipient in outputs.recipients:
        if flaw := flaw_in(recipient):
            yield f"outputs/{recipient.name}", f"The recipient {recipient.name} {flaw}."


def _first_gap(config: HubConfig, names: set[str | None], wall_s: float) -> str | None:
    def local(at_s: float) -> str:
        moment = datetime.fromtimestamp(at_s, config.time_zone)
        return f"{moment:%a} {moment.day} {moment:%b %H:%M}"

    end_s = wall_s + LOOK_AHEAD_S
    spans = [
        span
        for schedule in config.outputs.schedules
        if schedule.name in names
        for span in schedule.spans(wall_s, end_s, config.time_zone)
    ]
    edges = [wall_s, *(s for span in joined(sorted(spans), wall_s, end_s) for s in span), end_s]
    for from_s, to_s in zip(edges[::2], edges[1::2], strict=True):
        if from_s < to_s:
            start = "now" if from_s == wall_s else local(from_s)
            return f"from {start} " + ("on" if to_s == end_s else f"until {local(to_s)}")
    return None
