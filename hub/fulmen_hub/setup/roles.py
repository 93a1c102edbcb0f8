"""What each kind of login may read and write."""

from enum import StrEnum

from fulmen_core import topics
from fulmen_core.siren import hours_topic, status_topic


class BrokerRole(StrEnum):
    STATION = "station"
    CONSUMER = "consumer"
    SIREN = "siren"
    FEED = "feed"
    HUB = "hub"


def login_of(name: str, site: str) -> str:
    """No name holds an @, so sites that share a broker cannot collide."""
    return f"{topics.check_name(name)}@{site}"


def rights(role: BrokerRole, site: str, name: str) -> list[tuple[str, str]]:
    """(access, topic) pairs. Mosquitto denies whatever is not listed."""
    states = ("read", topics.zone(site, "+", "state"))
    match role:
        case BrokerRole.STATION:
            sent = ("readings", "detections", "clip/+")
            return [
                *(("write", topics.station(site, name, leaf)) for leaf in sent),
                # `fulmen check` reads the health back.
                ("readwrite", topics.station(site, name, "health")),
                ("read", topics.station(site, name, "ack")),
                ("read", topics.site(site, "model/+")),
                states,
            ]
        case BrokerRole.CONSUMER:
            return [("read", topics.site(site, leaf)) for leaf in ("zone/#", "threats", "inputs")]
        case BrokerRole.SIREN:
            return [states, ("read", hours_topic(site, name)), ("write", status_topic(site, name))]
        case BrokerRole.FEED:
            return [("write", topics.feed(site, name))]
        case BrokerRole.HUB:
            return [("readwrite", topics.site(site, "#"))]
