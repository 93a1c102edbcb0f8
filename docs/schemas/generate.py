"""Writes the JSON Schemas beside it, from the models that the programs themselves use."""

import json
from pathlib import Path

from pydantic import BaseModel

from fulmen_core.alerts import ZoneEvent, ZoneState
from fulmen_core.messages import Ack, Detection, Health, Readings
from fulmen_core.siren import SirenHours, SirenStatus
from fulmen_core.strikes import StrikeReport
from fulmen_hub.field_map.service import Threats
from fulmen_hub.messages.day_ahead import DayAhead
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.messages.notice import Notice
from fulmen_hub.outputs.home_assistant import HomeState
from fulmen_hub.outputs.plc import PlcSignal
from fulmen_hub.status.inputs import Inputs
from fulmen_models.store import ModelBundle

MODELS: dict[str, type[BaseModel]] = {
    "ack": Ack,
    "day_ahead": DayAhead,
    "detection": Detection,
    "event": ZoneEvent,
    "forecast": ZoneForecast,
    "health": Health,
    "home_assistant": HomeState,
    "inputs": Inputs,
    "model": ModelBundle,
    "notice": Notice,
    "plc": PlcSignal,
    "readings": Readings,
    "siren": SirenStatus,
    "siren_hours": SirenHours,
    "state": ZoneState,
    "strikes": StrikeReport,
    "threats": Threats,
}


def schemas() -> dict[str, str]:
    """By file name."""
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.json": json.dumps(draft | model.model_json_schema(), indent=2) + "\n"
        for name, model in MODELS.items()
    }


if __name__ == "__main__":
    for file, text in schemas().items():
        Path(__file__).with_name(file).write_text(text, "utf-8")
