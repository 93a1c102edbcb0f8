"""Keeping the stations on the field model that is installed at the hub."""

import math
import threading
import time

from fulmen_core import topics
from fulmen_hub.service import HubAccess
from fulmen_models.field.features import TASK
from fulmen_models.store import ModelStore

LOOK_EVERY_S = 2.0
# The broker hands the retained model to each station that connects. It is sent again this often,
# and to a broker that comes back, in case that has lost it or has an older one.
REPEAT_S = 3600.0


def run(hub: HubAccess, stop: threading.Event) -> None:
    store, topic = (
        ModelStore(hub.config.state_dir / "models"),
        topics.site(hub.config.site, f"model/{TASK}"),
    )
    sent, sent_s = (b"", 0), -math.inf
    while not stop.is_set():
        if hub.config.mills:
            bundle, connections = store.pack(TASK), hub.connections
            due = (bundle, connections) != sent or time.monotonic() - sent_s >= REPEAT_S
            if due and hub.publish(topic, bundle, retain=True):
                sent, sent_s = (bundle, connections), time.monotonic()
        stop.wait(LOOK_EVERY_S)
