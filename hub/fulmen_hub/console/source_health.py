"""How each station and strike feed is doing now, as the console shows it."""

from collections import defaultdict
from collections.abc import Mapping

from fulmen_core.clock import to_datetime
from fulmen_hub.console.map_layers import OutOfService, SourceHealth
from fulmen_hub.messages.view import StationView, View
from fulmen_hub.status.fields import current_fields

# Problems whose sentences are about the station itself, and so need no other subject.
_OF_THE_STATION = {"clone", "clock", "link", "silent", "dropped"}


def source_health(view: View) -> dict[str, SourceHealth]:
    fields, out = current_fields(view), _out_of_service(view)
    sources = {k: _station(one, fields.get(k), out[k]) for k, one in view.stations.items()}
    for name, feed in view.feeds.items():
        sources[name] = SourceHealth(
            covering=feed.problem is None,
            problems=[feed.problem] if feed.problem and not out[name] else [],
            heard=to_datetime(feed.covered[-1][1]) if feed.covered else None,
            out_of_service=out[name],
        )
    return sources


def _out_of_service(view: View) -> defaultdict[str, list[OutOfService]]:
    """By station or feed."""
    found = defaultdict[str, list[OutOfService]](list)
    for source, until_s in view.out_of_service_until_s.items():
        entry = OutOfService(source=source, until=to_datetime(until_s))
        if who := view.taken_out.get(source):
            details = {"since": to_datetime(who.wall_s), "by": who.by, "note": who.note}
            entry = entry.model_copy(update=details)
        found[source.partition("/")[0]].append(entry)
    return found


def _station(
    station: StationView, field_v_per_m: float | None, out: list[OutOfService]
) -> SourceHealth:
    return SourceHealth(
        covering=station.covering,
        problems=_sentences(station.problems, station.offline),
        heard=None if station.heard_s is None else to_datetime(station.heard_s),
        field_v_per_m=None if field_v_per_m is None else round(field_v_per_m),
        probability=station.probability,
        offline=station.offline,
        slow_link="link" in station.problems and not station.offline,
        backlog=station.health.backlog if station.health and not station.offline else None,
        relays=station.relays,
        sensors=station.sensors,
        out_of_service=out,
        excused=_sentences(station.excused, station.offline),
    )


def _sentences(problems: Mapping[str, str], offline: bool) -> list[str]:
    """Each names the part that it is about. What an offline station last said is left out."""
    if offline:
        return [problems[part] for part in ("coverage", "silent") if part in problems]
    return [f"{_subject(part)} {text}".lstrip() for part, text in problems.items()]


def _subject(part: str) -> str:
    if part in _OF_THE_STATION:
        return ""
    sensor, _, detail = part.partition("/")
    if detail in ("", "device", "silent", "values"):
        return "mill" if part == "coverage" else sensor
    return f"{sensor} ({detail})"
