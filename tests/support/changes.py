"""A site whose settings change, on a clock that the test moves."""

from sqlalchemy import create_engine

from fulmen_core.clock import Instant, to_datetime
from fulmen_core.messages import Detection, Readings
from fulmen_core.quality import Quality
from fulmen_hub.decide.changes.reconfiguration import Reconfiguration
from fulmen_hub.decide.checkpoint import checkpoint_of
from fulmen_hub.decide.site import Site
from fulmen_hub.decide.view_builder import ViewBuilder
from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.messages.inputs import STORE, Fault
from fulmen_hub.messages.strikes import Answer
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.status.changes import effects_of
from fulmen_hub.store import schema
from fulmen_hub.store.batch import Batch
from fulmen_hub.upkeep.recall import read_back
from fulmen_models.readers.records import Strikes
from support.sites import EPOCH_S, at, feed_report

DWELL, TICK = 300, 10


def zone(name="pitch", east_km=0, **keys):
    rings = {"warning_radius": "10 km", "watch_radius": "20 km", "dwell": f"{DWELL} s"}
    return {"name": name, **at(east_km), **rings, **keys}


def feed(name="net", radius_km=100, **keys):
    return {"name": name, "area": {**at(0), "radius": f"{radius_km} km"}, **keys}


def settings(*zones, mills=(), feeds=None, **more):
    """`mills` has each station's km east. There is one feed unless `feeds` says otherwise."""
    table = {
        "zone": list(zones) or [zone()],
        "station": [{"name": name, **at(km)} for name, km in dict(mills).items()],
        "feed": [feed()] if feeds is None else list(feeds),
    }
    return HubConfig.model_validate({"site": "field", **table, **more})


class ChangingSite:
    """Every source in its settings reports at each tick, unless it is `silent`."""

    def __init__(self, config, stored=False):
        self.now_s, self.skew_s, self._mono_s = 0.0, 0.0, 0.0
        self.silent, self.said, self.events = set(), [], []
        self._sequences, self._blocks, self._batch = {}, {}, Batch() if stored else None
        self.site = Site(config, self.now)
        self.step(Checkpoint())

    @property
    def now(self):
        return Instant(EPOCH_S + self.now_s + self.skew_s, self.now_s + self._mono_s)

    @property
    def view(self):
        return ViewBuilder(self.site).view(self.now, self.now)

    @property
    def levels(self):
        return {name: rules.level.value for name, rules in self.site.rules.zones.items()}

    def heard(self, name, since=0):
        """The states on a topic, from the `since`th state on any."""
        return [state for state in self.said[since:] if state.zone == name]

    def step(self, *inputs):
        result = self.site.step(inputs, self.now)
        self.said += [*result.states, *result.old_topics]
        self.events += result.events
        if self._batch:
            self._batch.add(result)
        return result

    def tick(self, *inputs, fields=(), strikes=()):
        """`fields` is by station. Each strike is its km east, and in the cloud if that is odd."""
        self.now_s += TICK
        config, wall_s, reports = self.site.config, self.now.wall_s, []
        for name in config.mills:
            block = self._block(name, dict(fields).get(name, 120.0))
            reports += [block] * (name not in self.silent)
        for name in (one.name for one in config.strike_feeds if one.name not in self.silent):
            listed = feed_report(0, 0, *((wall_s - 1, km) for km in strikes)).strikes.listed()
            kinds = (km % 2 == 1 for km in strikes)
            found = [
                s.model_copy(update={"in_cloud": k}) for s, k in zip(listed, kinds, strict=True)
            ]
            span = wall_s - TICK, wall_s
            reports.append(Answer(name, "report", Strikes.of(found), span, wall_s))
        self.step(*reports, *inputs)
        self.settle()

    def run(self, seconds, **weather):
        """The levels that each zone had."""
        seen = {}
        for _ in range(round(seconds / TICK)):
            self.tick(**weather)
            for name, level in self.levels.items():
                seen.setdefault(name, set()).add(level)
        return seen

    def detection(self, station, kind, value=0.9, **more):
        """For the next tick."""
        return Detection(**self._numbered(station, TICK), kind=kind, value=value, **more)

    def settle(self):
        while self.site.change or self.site.busy:
            self.step()

    def change(self, config):
        """Returns what the change was said to do, by kind and zone."""
        effects = effects_of(config, self.view)
        self.site.change = change = Reconfiguration(config)
        self.settle()
        assert self.site.config is config, change.problem
        return {(one.kind, name): one for one in effects for name in one.zones}

    def restart(self, config, *retained, away_s=0.0):
        """On another machine. With a store, the hub reads its evidence back as it would."""
        saved = checkpoint_of(self.site, self.now).model_copy(update={"closed": True})
        self.now_s, self._mono_s = self.now_s + away_s, self._mono_s - 98_765
        self.site = Site(config, self.now)
        self.step(
            Fault(STORE, None), Checkpoint.model_validate_json(saved.model_dump_json()), *retained
        )
        if self._batch and (asked := self.site.evidence.to_recall):
            engine = create_engine("sqlite://")
            with engine.begin() as connection:
                schema.metadata.create_all(connection)
                self._batch.write(connection, config.site)
                self.step(read_back(connection, config, asked))
            engine.dispose()
        self.settle()

    def _numbered(self, station, ahead_s=0.0):
        self._sequences[station] = sequence = self._sequences.get(station, 0) + 1
        return {
            "site": "field",
            "station": station,
            "boot": "b",
            "sensor": "s",
            "sequence": sequence,
            "observed_at": to_datetime(self.now.wall_s + ahead_s),
            "uptime_s": self.now_s + ahead_s,
        }

    def _block(self, station, field):
        follows, numbered = self._blocks.get(station, 0), self._numbered(station)
        self._blocks[station] = numbered["sequence"]
        return Readings(
            **numbered,
            span_s=TICK,
            field_v_per_m=[field],
            quality=[Quality.GOOD],
            peak_v_per_m=field,
            follows=follows,
        )


def cleared(config, **options):
    site = ChangingSite(config, **options)
    site.run(3 * DWELL)
    assert set(site.levels.values()) == {"clear"}
    return site
