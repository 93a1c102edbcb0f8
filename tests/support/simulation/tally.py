"""Counting what a run went through, and how much of it could have shown a false all-clear."""

from bisect import bisect_left
from collections import Counter, defaultdict

_KILLS, _ONE_BROKER = "kills and restarts", "one of two brokers"
_GROUPS = {
    "message": "messages",
    "link": "links",
    "disk": "disks",
    "files": "lost data",
    "database": "lost data",
    "restore": "lost data",
    "clock": "clocks",
    "zone": "settings",
    "rival": "rivals",
    "freeze": "freezes",
}


def tally(steps, outcome):
    counts = Counter(seeds=1, seconds=outcome.simulated_s, faults=len(outcome.felt))
    counts.update(changes=outcome.changes)
    counts.update(f"{'brief' if step.brief else 'long'} {_group(step)}" for step in outcome.felt)
    states = defaultdict(list)
    for time_s, channel, zone, word in outcome.said:
        if channel == "state":
            states[zone].append((time_s, word))
    # States are repeated evenly, so counting them measures time.
    weather = "glitching" if any(step.brief for step in steps) else "steady"
    counts.update(f"{weather} {word}" for said in states.values() for _, word in said)
    for step in steps:
        if step.target.startswith("sky "):
            said = states[step.target.removeprefix("sky ")]
            before = said[: bisect_left(said, (step.at_s,))][-1:]
            counts.update({"dangers": 1, "dangers while clear": "clear" in dict(before).values()})
    return counts


def summary(totals):
    lines = [
        f"{totals['failed']} of {totals['seeds']:,} seeds failed.",
        f"{totals['faults']:,} faults in {totals['seconds'] / 3600:,.1f} simulated hours:",
    ]
    for group in dict.fromkeys(
        ("feeds", "weather providers", "mills", "webhooks", _KILLS, _ONE_BROKER, *_GROUPS.values())
    ):
        lines += [
            f"  {group}: {totals[f'long {group}']:,} long, {totals[f'brief {group}']:,} brief"
        ]
    lines += [
        f"{totals['dangers']:,} strikes, strong fields and forecasts,"
        f" {totals['dangers while clear']:,} of them at a zone that was clear."
    ]
    if totals["changes"]:
        lines += [f"{totals['changes']:,} changes of settings were taken by a running hub."]
    for sites, which in (("steady", "without"), ("glitching", "with")):
        unknown = totals[f"{sites} unknown"]
        share = unknown / max(1, unknown + totals[f"{sites} clear"])
        lines += [f"{share:.1%} of calm time was unknown at the sites {which} brief faults."]
    return "\n".join(lines)


def _group(step):
    role = step.target.partition(" ")[0]
    if role in ("feed", "mill", "webhook"):
        return f"{role}s"
    if step.target.startswith("broker "):
        return _ONE_BROKER
    if role == "weather":
        return "weather providers"
    return _GROUPS.get(step.kind.rpartition(" ")[2], _KILLS)
