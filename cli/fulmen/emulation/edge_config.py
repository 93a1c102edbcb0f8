"""An edge config that may also name the drivers which need no hardware."""

from pathlib import Path

from fulmen_core.settings import load
from fulmen_edge.config import EdgeConfig
from fulmen_edge.drivers.registry import DRIVERS


def load_edge(path: Path) -> EdgeConfig:
    DRIVERS["recording"] = "fulmen.emulation.drivers:RecordingSettings"
    DRIVERS["simulator"] = "fulmen.emulation.drivers:SimulatorSettings"
    return load(EdgeConfig, path)
