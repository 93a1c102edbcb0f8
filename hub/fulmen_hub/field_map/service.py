"""Keeping the kriged map and its threatened areas current, away from the alert path."""

import threading
import time
from collections.abc import Mapping

from pydantic import AwareDatetime

from fulmen_core import topics
from fulmen_core.clock import to_datetime
from fulmen_core.geometry import Place
from fulmen_core.messages import Label, Message
from fulmen_hub.decide.locate.kriging import kriging_for
from fulmen_hub.messages.located import Threat
from fulmen_hub.messages.view import ViewUpdate
from fulmen_hub.service import HubAccess
from fulmen_hub.status.fields import current_fields

EVERY_S = 2.0
# Kriging may take this share of one core, however many mills there are.
MOST_LOAD = 0.1


class Threats(Message):
    """The areas where the kriged field is past 1 kV/m."""

    site: Label
    time: AwareDatetime
    areas: list[Threat]


def run(hub: HubAccess, stop: threading.Event) -> None:
    site, pause_s = hub.config.site, 0.0
    mills: Mapping[str, Place] = {}
    while not stop.wait(pause_s):
        began_s, view, pause_s = time.thread_time(), hub.view, EVERY_S
        before, mills = mills, view.config.mills
        if not mills:
            continue
        if mills != before:
            kriging = kriging_for(mills)
        made = kriging.update(current_fields(view), view.now.wall_s)
        hub.submit(ViewUpdate(field_map=made))
        threats = Threats(site=site, time=to_datetime(made.time_s), areas=list(made.threats))
        hub.publish(topics.site(site, "threats"), threats.model_dump_json())
        pause_s = max(EVERY_S, (time.thread_time() - began_s) / MOST_LOAD)
