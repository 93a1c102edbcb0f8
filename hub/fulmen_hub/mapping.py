"""Keeping the kriged map and its threatened areas current, away from the alert path."""

import threading
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from pydantic import AwareDatetime

from fulmen_core import topics
from fulmen_core.clock import to_datetime
from fulmen_core.geometry import Place, Plane
from fulmen_core.messages import Label, Message
from fulmen_core.quality import Quality
from fulmen_core.rules.mills import grace_s
from fulmen_hub.locate.kriging import Kriging
from fulmen_hub.locate.threats import Threat
from fulmen_hub.view import View

if TYPE_CHECKING:
    from fulmen_hub.hub import Hub

EVERY_S = 2.0
# The map's share of one core, however many mills there are.
MOST_LOAD = 0.1


class Threats(Message):
    """The areas where the kriged field is past 1 kV/m."""

    site: Label
    time: AwareDatetime
    areas: list[Threat]


def kriging_for(mills: Mapping[str, Place]) -> Kriging:
    around = Plane(next(iter(mills.values())))
    east_km, north_km = around.to_km(*np.transpose([(p.lat, p.lon) for p in mills.values()]))
    middle = around.to_degrees(*((km.min() + km.max()) / 2 for km in (east_km, north_km)))
    # Memory and each new solve grow with mills times cells.
    return Kriging(
        Plane(Place(*map(float, middle))), mills, cells=200 if len(mills) <= 100 else 100
    )


def current_fields(view: View) -> dict[str, float]:
    return {
        name: block.peak_v_per_m
        for name, station in view.stations.items()
        if (block := station.block)
        and block.peak_v_per_m is not None
        and Quality.STUCK not in block.quality
        and view.now.wall_s - (station.block_s or 0) <= grace_s(block.span_s)
    }


def run(hub: "Hub", stop: threading.Event) -> None:
    if not hub.config.mills:
        return
    kriging, site = kriging_for(hub.config.mills), hub.config.site
    pause_s = 0.0
    while not stop.wait(pause_s):
        began_s, view = time.thread_time(), hub.view
        hub.field_map = made = kriging.update(current_fields(view), view.now.wall_s)
        threats = Threats(site=site, time=to_datetime(made.time_s), areas=list(made.threats))
        hub.publish(topics.site(site, "threats"), threats.model_dump_json())
        pause_s = max(EVERY_S, (time.thread_time() - began_s) / MOST_LOAD)
