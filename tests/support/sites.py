"""Small sites, and agents and a hub on a clock that the test moves."""

import random

from fulmen_core.clock import Instant, to_datetime
from fulmen_core.geometry import Place, Plane
from fulmen_core.quality import Quality
from fulmen_core.settings import validate
from fulmen_core.strikes import Strike, StrikeReport
from fulmen_edge.agent import Agent, Sampled
from fulmen_edge.contracts import MillSample
from fulmen_edge.drivers.mill import MillSettings
from fulmen_hub.decide.checkpoint import checkpoint_of
from fulmen_hub.decide.site import Site
from fulmen_hub.messages.checkpoint import Checkpoint
from fulmen_hub.messages.strikes import CheckedReport
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.readers.records import Strikes

HOME = Place(28.5, -80.6)
EPOCH_S = 1_800_000_000.0


def away(east_km, north_km=0.0):
    return Place(*map(float, Plane(HOME).to_degrees(east_km, north_km)))


def at(east_km, north_km=0.0):
    place = away(east_km, north_km)
    return {"lat": place.lat, "lon": place.lon}


def hub_config(folder=".", stations=("a",), feed=False, zone=(), zones=(), **more):
    table = {
        "site": "field",
        "data_dir": str(folder),
        "zone": list(zones) or [{"name": "pitch", **at(0), **dict(zone)}],
        "station": [{"name": name, **at(index + 1)} for index, name in enumerate(stations)],
        "feed": [{"name": "net", "area": {**at(0), "radius": "100 km"}}] if feed else [],
        **more,
    }
    return validate(HubConfig, table, "test")


def published_report(start_s, end_s, *strikes):
    """Each strike is (wall time, km east)."""
    return StrikeReport(
        strikes=[Strike(time=to_datetime(time_s), **at(km)) for time_s, km in strikes],
        complete_from=to_datetime(start_s),
        complete_through=to_datetime(end_s),
    )


def feed_report(start_s, end_s, *strikes):
    """The same, once the hub has checked it."""
    report = published_report(start_s, end_s, *strikes)
    return CheckedReport(feed="net", strikes=Strikes.of(report.strikes), span=report.span)


class Mill:
    """A real agent with its own two clocks, giving one reading for each `span_s`."""

    def __init__(self, name="a", now_s=0.0, skew_s=0.0, span_s=2.0):
        self.skew_s, self.span_s, self._count = skew_s, span_s, 0
        sensor = MillSettings(driver="test", models=False).build(None)
        self.agent = Agent("field", name, [sensor], self.clock(now_s))
        # Messages are stored compressed, so the boot's name moves the bytes that tests damage.
        self.agent.boot = random.randbytes(6).hex()

    def clock(self, now_s):
        return Instant(EPOCH_S + now_s + self.skew_s, now_s + 12_345)

    def read(self, now_s, field=120.0):
        self._count += 1
        now = self.clock(now_s)
        sample = MillSample(now.mono_s, field + self._count % 3, Quality.GOOD, self.span_s)
        return self.agent.step([Sampled("mill", [sample])], now)

    def resent(self, messages, now_s):
        now = self.clock(now_s)
        return [
            message.model_copy(
                update={
                    "sent_at": to_datetime(now.wall_s),
                    "age_s": now_s - self._started_s - message.uptime_s,
                }
            )
            for message in messages
        ]

    @property
    def _started_s(self):
        return self.agent._started_s - 12_345


class Bench:
    """A site's step, run every two seconds."""

    def __init__(self, config):
        self.config, self.now_s, self.skew_s, self._mono_s = config, 0.0, 0.0, 0.0
        self.site = Site(config, self.now)
        self.events = []

    @property
    def now(self):
        return Instant(EPOCH_S + self.now_s + self.skew_s, self.now_s + self._mono_s)

    @property
    def state(self):
        drill = self.site.announcer.states["pitch"].drill
        return self.site.announcer.describe("pitch", drill, self.now, self.now)

    @property
    def level(self):
        return self.state.level

    def step(self, *inputs):
        outputs = self.site.step(inputs, self.now)
        self.events += outputs.events
        return outputs

    def run(self, seconds, *mills, field=120.0, lose=None, feed=False):
        """Returns the levels seen. Messages go into the list `lose` if there is one."""
        seen = set()
        for _ in range(round(seconds / 2)):
            self.now_s += 2
            inputs = [message for mill in mills for message in mill.read(self.now_s, field)]
            if lose is not None:
                lose += inputs
                inputs = []
            if feed:
                inputs.append(feed_report(EPOCH_S + self.now_s - 2, EPOCH_S + self.now_s))
            self.step(*inputs)
            seen.add(self.site.rules.zones["pitch"].level)
        return seen

    def saved(self):
        return Checkpoint.model_validate_json(checkpoint_of(self.site, self.now).model_dump_json())

    def restart(self, *inherited):
        """On another machine, whose monotonic clock has nothing to do with this one's."""
        self._mono_s -= 98_765
        self.site = Site(self.config, self.now)
        return self.step(*inherited)
