"""Keeping the stations on the field model that is installed at the hub."""

import math
import threading
import time
from typing import TYPE_CHECKING

from fulmen_core import topics
from fulmen_models.features.field import TASK
from fulmen_models.runtime.shelf import Shelf

if TYPE_CHECKING:
    from fulmen_hub.hub import Hub

LOOK_EVERY_S = 2.0
# The broker hands the retained copy to each station that connects. This is for one that lost it.
REPEAT_S = 3600.0


def run(hub: "Hub", stop: threading.Event) -> None:
    shelf, topic = (
        Shelf(hub.config.state_dir / "models"),
        topics.site(hub.config.site, f"model/{TASK}"),
    )
    sent, sent_s = b"", -math.inf
    while hub.config.mills and not stop.is_set():
        parcel = shelf.pack(TASK)
        due = parcel != sent or time.monotonic() - sent_s >= REPEAT_S
        if due and hub.publish(topic, parcel, retain=True):
            sent, sent_s = parcel, time.monotonic()
        stop.wait(LOOK_EVERY_S)
