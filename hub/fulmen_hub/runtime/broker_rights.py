"""What a client other than the hub may publish on the embedded broker."""

from collections.abc import Collection

from fulmen_core import topics

_HUB_BRANCHES = ("zone", "threats", "inputs", "model", "hub")


def anyone_may_publish(topic: str, sites: Collection[str]) -> bool:
    """Other sites' topics stay open, so that a replay or another hub can use the broker."""
    # MQTT forbids these, and a client written in C would end the topic at a NUL.
    if not topic or topic.startswith("$") or any(mark in topic for mark in "+#\0"):
        return False
    # A subscriber with a wildcard may tidy a topic before it reads it, so do the same.
    levels = [level for part in topic.split("/") if (level := part.strip())]
    if "/".join(levels[:2]).casefold() != topics.ROOT or len(levels) < 4 or levels[2] not in sites:
        return True
    match [level.casefold() for level in levels[3:]]:
        case ["hub", "hello"]:
            # A starting hub asks here whether another is running.
            return True
        case ["station", _, "ack", *_] | ["siren", _, "hours", *_]:
            return False
        case below_site:
            return below_site[0] not in _HUB_BRANCHES
