"""Keeping the sound clips that stations upload."""

import threading

from fulmen_core import topics
from fulmen_core.clips import ClipFolder
from fulmen_core.link import Received
from fulmen_core.links import Links
from fulmen_hub.messages.inputs import Fault
from fulmen_hub.service import HubAccess

LOOK_EVERY_S = 2.0


def run(hub: HubAccess, stop: threading.Event) -> None:
    config = hub.config
    folder = ClipFolder(config.state_dir / "clips")

    def keep(received: Received) -> None:
        *_, station, _, name = received.topic.split("/")
        try:
            folder.keep(f"{station}-{name}", received.payload)
        except (OSError, ValueError) as error:
            hub.submit(Fault("clips", f"cannot keep a clip: {error}", passing=True))

    while not hub.config.stations:
        if stop.wait(LOOK_EVERY_S):
            return
    # Clips have a link of their own, so that a slow disk delays nothing else.
    with Links(config.brokers, [topics.station(config.site, "+", "clip/+")], keep):
        stop.wait()
