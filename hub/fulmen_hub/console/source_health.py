"""How each station and strike feed is doing now, as the console shows it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Literal, get_args

from pydantic import Field

from fulmen_core.clock import to_datetime
from fulmen_core.messages import Payload
from fulmen_hub.console.map_layers import OutOfService, SourceHealth
from fulmen_hub.messages.view import StationView, View
from fulmen_hub.status.fields import current_field
from fulmen_hub.status.inputs import inputs_of

MOST_LISTED = 100
# A station always has its last second or two waiting for the hub's acknowledgement.
BACKLOG = 100
# Worst first.
State = Literal[
    "offline", "fault", "slow link", "catching up", "out of service", "unknown", "working"
]
_RANKS = {state: rank for rank, state in enumerate(get_args(State))}
# Problems whose sentences are about the station itself, and so need no other subject.
_OF_THE_STATION = {"clone", "clock", "link", "silent", "dropped"}


class ListedSource(Payload):
    name: str
    state: State
    health: SourceHealth


class SiteHealth(Payload):
    time: datetime
    counts: dict[State, int] = Field(description="Of all stations and feeds, worst first.")
    found: int = Field(description="How many match the search.")
    sources: list[ListedSource] = Field(description=f"The worst {MOST_LISTED} of those.")


class Healths:
    """The state of every station and feed in one view."""

    def __init__(self, view: View) -> None:
        self._view, self._feeds, out = view, _feeds(view), _out_of_service(view)
        states = {k: _state_of_station(one, k in out) for k, one in view.stations.items()}
        states |= {name: _state_of_feed(feed) for name, feed in self._feeds.items()}
        self._states = dict(sorted(states.items(), key=lambda entry: _RANKS[entry[1]]))

    def listed(self, search: str, also: str | None) -> SiteHealth:
        """Each word of `search` is looked for in a source's name, kind and state."""
        view, states, found = self._view, self._states, list(self._states)
        for word in set(search.lower().split()):
            found = [k for k in found if word in f"{k} {_kind(view, k)} {states[k]}".lower()]
        listed = found[:MOST_LISTED] + [k for k in found[MOST_LISTED:] if k == also]
        healths = station_health(view, (k for k in listed if k in view.stations)) | self._feeds
        return SiteHealth(
            time=to_datetime(view.now.wall_s),
            counts=Counter(states.values()),
            found=len(found),
            sources=[ListedSource(name=k, state=states[k], health=healths[k]) for k in listed],
        )


def source_health(view: View) -> dict[str, SourceHealth]:
    return station_health(view, view.stations) | _feeds(view)


def covering_in(view: View) -> list[str]:
    feeds = (name for name, feed in view.feeds.items() if feed.problem is None)
    return [*(name for name, station in view.stations.items() if station.covering), *feeds]


def _kind(view: View, name: str) -> str:
    if name in view.stations:
        return ", ".join(view.stations[name].sensors)
    kinds = (feed.kind for feed in view.config.feeds if feed.name == name)
    return f"feed of {'strikes' if name in view.feeds else next(kinds)}"


def _state_of_station(station: StationView, is_out: bool) -> State:
    if problems := station.problems and _sentences(station.problems, station.offline):
        slow = "link" in station.problems and len(problems) == 1
        return "offline" if station.offline else "slow link" if slow else "fault"
    if station.health and station.health.backlog > BACKLOG and not station.offline:
        return "catching up"
    return "out of service" if is_out else "unknown" if station.heard_s is None else "working"


def _state_of_feed(feed: SourceHealth) -> State:
    if feed.problems:
        return "fault"
    return "out of service" if feed.out_of_service else "working" if feed.heard else "unknown"


def station_health(view: View, names: Iterable[str]) -> dict[str, SourceHealth]:
    out, stations, now_s = _out_of_service(view), view.stations, view.now.wall_s
    return {k: _station(stations[k], current_field(stations[k], now_s), out[k]) for k in names}


def _feeds(view: View) -> dict[str, SourceHealth]:
    out = _out_of_service(view)
    sources = {
        name: SourceHealth(
            covering=feed.problem is None,
            problems=[feed.problem] if feed.problem and not out[name] else [],
            heard=to_datetime(feed.covered[-1][1]) if feed.covered else None,
            out_of_service=out[name],
        )
        for name, feed in view.feeds.items()
    }
    if len(view.config.feeds) == len(view.feeds):
        return sources
    return sources | {
        feed.name: SourceHealth(
            covering=False,
            problems=[feed.problem] if feed.problem else [],
            heard=None if feed.age_s is None else to_datetime(view.now.wall_s - feed.age_s),
        )
        for feed in inputs_of(view.config, view).inputs
        if feed.kind != "strikes"
    }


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
