"""From a topic and bytes to an input of the site's step."""

import contextlib
import re
from collections.abc import Mapping

from pydantic import ValidationError

from fulmen_core import topics
from fulmen_core.link import Received
from fulmen_core.messages import Counter, Detection, Health, Label, Payload, Readings
from fulmen_core.settings import explain
from fulmen_hub.messages.inputs import Unreadable
from fulmen_hub.messages.strikes import Answer
from fulmen_hub.runtime.own_topic import read_report

_FROM_STATIONS: Mapping[str, type[Readings | Detection | Health]] = {
    "readings": Readings,
    "detections": Detection,
    "health": Health,
}
_KEPT_BYTES = 8192


class _Numbered(Payload):
    boot: Label
    sequence: Counter


def subscriptions(site: str) -> list[str]:
    return [*(topics.station(site, "+", leaf) for leaf in _FROM_STATIONS), topics.feed(site, "+")]


def is_from_feed(topic: str) -> bool:
    return topic.endswith("/strikes")


def parse(received: Received) -> list[Readings | Detection | Health | Answer | Unreadable]:
    """A feed's report that is partly unreadable gives its good strikes, and is also set aside."""
    if not is_from_feed(received.topic):
        return [_from_station(received)]
    answer = read_report(received.topic.split("/")[-2], received.payload)
    return [answer, _unreadable(received, answer.problem)] if answer.problem else [answer]


def _from_station(received: Received) -> Readings | Detection | Health | Unreadable:
    *_, site, _, name, leaf = received.topic.split("/")
    try:
        message = _FROM_STATIONS[leaf].model_validate_json(received.payload)
        # The broker's ACL checks only the topic, so the payload must agree with it.
        if (message.site, message.station) != (site, name):
            cause = f"it claims to be from {message.site}/{message.station}"
        elif received.retained:
            cause = "it is retained, so its age cannot be known"
        else:
            return message
    except ValidationError as error:
        cause = "; ".join(explain(error))
    number = None
    if not received.retained and re.fullmatch(topics.NAME_PATTERN, name):
        with contextlib.suppress(ValidationError):
            numbered = _Numbered.model_validate_json(received.payload)
            number = (name, numbered.boot, numbered.sequence)
    return _unreadable(received, cause, number)


def _unreadable(
    received: Received, cause: str, number: tuple[str, str, int] | None = None
) -> Unreadable:
    cause = cause.encode("ascii", "backslashreplace").decode().replace("\0", "")[:300]
    return Unreadable(received.topic[:300], received.payload[:_KEPT_BYTES], cause, number)
