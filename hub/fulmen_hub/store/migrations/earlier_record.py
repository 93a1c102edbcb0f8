"""Making the record of the time before revision 0003, from what was stored then.

It names the tables as they are at that revision, so that no later change to them alters it.
"""

import contextlib
import itertools
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from pydantic import ValidationError

from fulmen_core.ranges import Span, join
from fulmen_core.rules.identity import zone_ids
from fulmen_core.rules.policy import Zone
from fulmen_hub.store.migrations.earlier_running import Mark, restarted, running
from fulmen_hub.store.schema import Time

_TIMES = ("time", "start", "through", "until", "known_at", "observed_at")
_FLAGS = ("covered", "sheltering")
# Thinning kept this much on each side of an alarm. A strike could be stored 30 min after it fell.
_AROUND_ALARM_S, _LATE_S = 3600.0, 1800.0
_ROWS_AT_ONCE = 5000


def _table(name: str, *columns: str) -> sa.TableClause:
    kinds: dict[str, Any] = dict.fromkeys(_TIMES, Time) | dict.fromkeys(_FLAGS, sa.Boolean)
    return sa.table(name, *(sa.column(one, kinds.get(one)) for one in ("site", *columns)))


_ALERTS = _table("alerts", "seq", "time", "payload")
_NOTES = _table("notes", "name", "payload")
_READINGS = _table("readings", "known_at", "observed_at")
_INPUTS = _table("inputs", "known_at", "kind")
_MINUTES = _table("minutes", "start")


@dataclass(frozen=True, slots=True)
class _Era:
    """From a mark to the next: each zone's last alert, by the zone's name."""

    mark: Mark
    states: dict[str, dict[str, Any]]


def reconstruct(connection: sa.Connection) -> None:
    for site in connection.scalars(sa.select(_ALERTS.c.site).distinct()).all():
        query = sa.select(_NOTES.c.name, _NOTES.c.payload).where(_NOTES.c.site == site)
        notes = {row.name: row.payload for row in connection.execute(query)}
        eras = _eras(connection, site, notes)
        zones = _zones(notes)
        _note_grounds(connection, site, notes.get("snapshot"), zones, eras[-1])
        inputs = _minutes(connection, site, _READINGS.c.known_at, _INPUTS.c.known_at)
        minutes = _minutes(connection, site, _MINUTES.c.start, length_s=60.0)
        rows = _Rows(eras, zones)
        for index, (era, later) in enumerate(itertools.pairwise([*eras, eras[-1]])):
            rows.add(index, running(era.mark, later.mark, inputs, minutes))
        rows.tables["thinned"] = [
            {"kind": "detail", "start": start_s, "until": until_s}
            for start_s, until_s in _thinned(connection, site, notes, eras[0].mark.time_s)
        ]
        for name, values in rows.tables.items():
            for first in range(0, len(values), _ROWS_AT_ONCE):
                some = [row | {"site": site} for row in values[first : first + _ROWS_AT_ONCE]]
                connection.execute(_table(name, *values[0]).insert(), some)


def _loaded(payload: str | None) -> Any:
    """None for a note that is missing or damaged, which must not keep a hub from starting."""
    try:
        return json.loads(payload or "")
    except ValueError:
        return None


def _eras(connection: sa.Connection, site: str, notes: dict[str, str]) -> list[_Era]:
    query = sa.select(_ALERTS.c.seq, _ALERTS.c.time, _ALERTS.c.payload)
    rows = connection.execute(query.where(_ALERTS.c.site == site).order_by(_ALERTS.c.seq))
    alerts = [(seq, time_s, json.loads(payload)) for seq, time_s, payload in rows]
    saved = _loaded(notes.get("snapshot")) or {}
    # An alert is a zone's last if the checkpoint lacks the zone, or it next comes as a new one.
    # The zone then left the settings at the following restart.
    kept = saved.get("zones") or {state["zone"] for *_, state in alerts}
    last, final = dict[int, bool](), dict[str, bool]()
    for seq, _, state in reversed(alerts):
        name = state["zone"]
        last[seq], final[name] = final.get(name, name not in kept), state["previous"] is None
    eras: list[_Era] = []
    states: dict[str, dict[str, Any]] = {}
    for _, group in itertools.groupby(alerts, key=lambda alert: alert[1]):
        step = list(group)
        seq, time_s, _ = step[-1]
        unknown = any(state["level"] == "unknown" for *_, state in step)
        if eras and restarted(eras[-1].mark, Mark(seq, time_s, unknown, 1, False)):
            states = {name: state for name, state in states.items() if not last[state["seq"]]}
        for *_, state in step:
            stopped = states.get(state["zone"], {}).get("sheltering", False)
            sheltering = state["level"] == "warning" or (stopped and state["level"] != "clear")
            states = states | {state["zone"]: {"sheltering": sheltering} | state}
        clear = any(state["level"] == "clear" for state in states.values())
        eras.append(_Era(Mark(seq, time_s, unknown, len(states), clear), states))
    if saved.get("seq", 0) >= eras[-1].mark.seq:
        end = Mark(saved["seq"], saved["wall_s"], False, len(states), eras[-1].mark.clear)
        eras.append(_Era(end, states))
    return eras


def _zones(notes: dict[str, str]) -> dict[str, Zone]:
    """By the note's name. A damaged one costs that zone's past, and stops nothing else."""
    zones = {}
    for name in (name for name in notes if name.startswith("zone/")):
        with contextlib.suppress(ValidationError):
            zones[name] = Zone.model_validate_json(notes[name])
    return zones


def _note_grounds(
    connection: sa.Connection, site: str, checkpoint: str | None, zones: dict[str, Zone], last: _Era
) -> None:
    """Adds each zone's ground to the checkpoint, so that one renamed at the upgrade is known."""
    saved = _loaded(checkpoint) or {}
    if saved.get("zones"):
        for name, note in _versions(last).items():
            if name in saved["zones"] and note in zones:
                saved["zones"][name]["ground"] = zones[note].ground
        update = _NOTES.update().where(_NOTES.c.site == site, _NOTES.c.name == "snapshot")
        connection.execute(update.values(payload=json.dumps(saved)))


def _minutes(
    connection: sa.Connection, site: str, *times: sa.ColumnClause[float], length_s: float = 0.0
) -> list[Span]:
    """From the first to the last row of each minute."""
    found: list[Span] = []
    for time in times:
        minute = sa.cast(sa.extract("epoch", time), sa.BigInteger) // 60
        query = sa.select(sa.func.min(time), sa.func.max(time), minute.label("minute"))
        query = query.where(sa.column("site") == site).group_by("minute")
        found += ((first_s, last_s + length_s) for first_s, last_s, _ in connection.execute(query))
    spans: list[Span] = []
    for start_s, end_s in sorted(found):
        join(spans, start_s, end_s, 0.0)
    return spans


def _thinned(
    connection: sa.Connection, site: str, notes: dict[str, str], first_s: float
) -> Iterator[Span]:
    """The periods that thinning passed over, less those that it left whole."""
    passed: list[Span] = []
    for start_s, end_s in sorted(
        [
            [0.0, _loaded(notes.get("thinned_through")) or 0.0],
            *(_loaded(notes.get("thinned_periods")) or ()),
        ]
    ):
        join(passed, start_s, end_s, 0.0)
    strikes = sa.select(_INPUTS).where(_INPUTS.c.kind == "strikes").subquery()
    kept: list[Span] = []
    times: Any = _READINGS.c.observed_at, strikes.c.known_at
    for start_s, end_s in _minutes(connection, site, *times):
        join(kept, start_s, end_s, _LATE_S)
    for start_s, end_s in passed:
        from_s = max(start_s, first_s - 2 * _AROUND_ALARM_S)
        for kept_s, through_s in [*(span for span in kept if span[0] < end_s), (end_s, end_s)]:
            # Thinning took whole minutes.
            if from_s < (until_s := kept_s // 60 * 60):
                yield from_s, until_s
            from_s = max(from_s, (through_s // 60 + 1) * 60)


class _Rows:
    """The record's rows, by table. Each unbroken time of running becomes a run."""

    def __init__(self, eras: Sequence[_Era], zones: dict[str, Zone]) -> None:
        self.tables: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
        self._eras = eras
        self._setups = _setups(eras, zones)
        self._noted: dict[str, object] = {}

    def add(self, index: int, spans: Sequence[Span]) -> None:
        """Adds the running time from one era's mark to the next's."""
        runs = self.tables["runs"]
        for start_s, end_s in spans:
            if not (runs and runs[-1]["through"] == start_s):
                run = {"run": f"earlier-{len(runs)}", "start": start_s, "ending": "unrecorded"}
                runs.append(run | {"through": start_s, "pace": 1.0})
                self._noted = {}
            runs[-1]["through"] = end_s
            later = self._eras[min(index + 1, len(self._eras) - 1)].mark
            # What follows an outage at the very end is the next era's, or was never stored.
            if start_s < later.time_s or start_s == self._eras[index].mark.time_s:
                self._note(index, {"run": runs[-1]["run"], "time": start_s})

    def _note(self, index: int, when: dict[str, Any]) -> None:
        ids, setup = self._setups[index]
        if self._noted.get("") != setup:
            self._noted[""] = setup
            self.tables["setups"].append(when | {"payload": setup})
        for name, state in self._eras[index].states.items():
            if name in ids and self._noted.get(ids[name]) is not state:
                self._noted[ids[name]] = state
                row = when | {"zone": ids[name]}
                heard = {key: state[key] for key in ("level", *_FLAGS)}
                self.tables["levels"].append(row | heard)
                self.tables["states"].append(row | {"payload": json.dumps(state)})


def _setups(eras: Sequence[_Era], zones: dict[str, Zone]) -> list[tuple[dict[str, str], str]]:
    """For each era, its zones' ids by name, and the payload of its setup.

    It goes back in time, since a hub takes the last names for the ids.
    """
    found = []
    later: dict[str, Zone] = {}
    for versions, alike in itertools.groupby(reversed(eras), key=_versions):
        stored = {name: note for name, note in versions.items() if note in zones}
        then = [zones[note] for note in stored.values()]
        ids = zone_ids(then, later)
        later = {ids[zone.name]: zone for zone in then}
        payload = json.dumps({"zones": {ids[name]: note for name, note in stored.items()}})
        found += [(ids, payload) for _ in alike]
    return found[::-1]


def _versions(era: _Era) -> dict[str, str]:
    return {name: f"zone/{state['reasons'][0]['config']}" for name, state in era.states.items()}
