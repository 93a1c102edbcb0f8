"""A ping that stops when the hub can no longer warn, so that someone else raises the alarm."""

import threading
from collections.abc import MutableMapping
from typing import TYPE_CHECKING

from pydantic import SecretStr

from fulmen_hub.outputs.senders import request
from fulmen_hub.outputs.standing import LOOK_EVERY_S, standing_of

if TYPE_CHECKING:
    from fulmen_hub.hub import Hub

EVERY_S = 30.0


def run(
    hub: "Hub", url: SecretStr, problems: MutableMapping[str, str | None], stop: threading.Event
) -> None:
    while not stop.wait(LOOK_EVERY_S):
        standing = standing_of(hub)
        if standing.live and standing.zones and "broker" not in standing.view.faults:
            problem = request("GET", url)
            problems["dead_man"] = problem and f"the monitor {problem}"
            stop.wait(EVERY_S)
