"""The site in Prometheus's text format. It needs no database."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from fulmen_core.alerts import Level
from fulmen_core.follower import is_safe
from fulmen_hub.outputs.routing import faults_in
from fulmen_hub.outputs.standing import standing_of

if TYPE_CHECKING:
    from fulmen_hub.hub import Hub

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
# Values by their labels after `site`. None leaves the series out.
Samples = Mapping[tuple[str, ...], float | None]


def metrics_text(hub: "Hub") -> str:
    registry = CollectorRegistry()
    registry.register(_Site(hub))
    return generate_latest(registry).decode()


class _Site(Collector):
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self._standing = standing_of(hub)

    def collect(self) -> Iterator[Metric]:
        for name, about, labels, samples in (*self._own(), *self._zones(), *self._sources()):
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            family = kind(f"fulmen_{name}", about, labels=["site", *labels.split()])
            for values, value in samples.items():
                if value is not None:
                    family.add_metric([self._hub.config.site, *values], value)
            yield family

    def _own(self) -> Iterable[tuple[str, str, str, Samples]]:
        hub, view = self._hub, self._standing.view
        yield "live", "1 while the rules advance and this hub leads.", "", {(): self._standing.live}
        yield "step_timestamp_seconds", "When the rules last ran.", "", {(): view.real.wall_s}
        yield "received_total", "Messages from the broker.", "", {(): hub.received}
        yield "set_aside_total", "Messages that could not be read.", "", {(): view.set_aside}
        yield "unstored_messages", "Messages waiting for the database.", "", {(): hub.unstored}
        faults: Samples = {(name,): 1 for name, _ in faults_in(view)}
        yield "fault", "1 for each fault of the hub, a source or an output.", "name", faults

    def _zones(self) -> Iterable[tuple[str, str, str, Samples]]:
        zones, seen = self._standing.zones.items(), self._standing.view.acknowledged
        levels: Samples = {(k, level): v.level is level for k, v in zones for level in Level}
        yield "zone_level", "1 for the zone's level and 0 for the others.", "zone level", levels
        safe: Samples = {(k,): is_safe(v.level, v.covered) for k, v in zones}
        yield "zone_safe", "1 only when clear.", "zone", safe
        covered: Samples = {(k,): v.covered for k, v in zones}
        yield "zone_covered", "1 after a whole dwell of unbroken coverage.", "zone", covered
        answered: Samples = {(k,): k in seen for k, _ in zones}
        yield "zone_acknowledged", "1 if acknowledged since its level last rose.", "zone", answered
        ends: Samples = {(k,): v.earliest_clear.timestamp() for k, v in zones if v.earliest_clear}
        yield "zone_earliest_clear_timestamp_seconds", "The countdown's end.", "zone", ends

    def _sources(self) -> Iterable[tuple[str, str, str, Samples]]:
        view = self._standing.view
        stations = view.stations.items()
        heard: Samples = {(k,): v.heard_s for k, v in stations}
        yield "station_heard_timestamp_seconds", "When it was last heard.", "station", heard
        covering: Samples = {(k,): v.covering for k, v in stations if v.mill}
        yield "station_covering", "1 while its mill gives coverage.", "station", covering
        field: Samples = {(k,): v.block.peak_v_per_m for k, v in stations if v.block and v.covering}
        yield "station_field_volts_per_meter", "The field at a covering mill.", "station", field
        backlog: Samples = {(k,): v.health.backlog for k, v in stations if v.health}
        yield "station_backlog_messages", "Messages in its outbox.", "station", backlog
        through: Samples = {(k,): v.covered[-1][1] for k, v in view.feeds.items() if v.covered}
        yield "feed_complete_timestamp_seconds", "The feed is complete up to this.", "feed", through
