"""The site in Prometheus's text format. It needs no database."""

from collections.abc import Iterable, Iterator, Mapping

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from fulmen_core.alerts import Level
from fulmen_core.follower import is_safe
from fulmen_hub.service import HubAccess
from fulmen_hub.status.faults import faults_in
from fulmen_hub.status.zones import levels_of

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
# Values by their labels after `site`. None leaves the series out.
_Series = Mapping[tuple[str, ...], float | None]


def metrics_text(hub: HubAccess) -> str:
    registry = CollectorRegistry()
    registry.register(_SiteCollector(hub))
    return generate_latest(registry).decode()


class _SiteCollector(Collector):
    def __init__(self, hub: HubAccess) -> None:
        self._hub = hub
        self._levels = levels_of(hub)

    def collect(self) -> Iterator[Metric]:
        for name, about, labels, samples in (*self._own(), *self._zones(), *self._sources()):
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            family = kind(f"fulmen_{name}", about, labels=["site", *labels.split()])
            for values, value in samples.items():
                if value is not None:
                    family.add_metric([self._hub.config.site, *values], value)
            yield family

    def _own(self) -> Iterable[tuple[str, str, str, _Series]]:
        view = self._levels.view
        yield "live", "1 while the rules advance and this hub leads.", "", {(): self._levels.live}
        yield "step_timestamp_seconds", "When the rules last ran.", "", {(): view.real.wall_s}
        yield "received_total", "Messages from the broker.", "", {(): view.received}
        yield "set_aside_total", "Messages that could not be read.", "", {(): view.set_aside}
        yield "unstored_messages", "Messages waiting for the database.", "", {(): view.unstored}
        faults: _Series = {(name,): 1 for name, _ in faults_in(view)}
        yield "fault", "1 for each fault of the hub, a source or an output.", "name", faults

    def _zones(self) -> Iterable[tuple[str, str, str, _Series]]:
        zones, seen = self._levels.zones.items(), self._levels.view.acknowledged
        levels: _Series = {(k, level): v.level is level for k, v in zones for level in Level}
        yield "zone_level", "1 for the zone's level and 0 for the others.", "zone level", levels
        safe: _Series = {(k,): is_safe(v.level, v.covered) for k, v in zones}
        yield "zone_safe", "1 only when clear.", "zone", safe
        covered: _Series = {(k,): v.covered for k, v in zones}
        yield "zone_covered", "1 after a whole dwell of unbroken coverage.", "zone", covered
        answered: _Series = {(k,): k in seen for k, _ in zones}
        yield "zone_acknowledged", "1 if acknowledged since its danger last grew.", "zone", answered
        ends: _Series = {(k,): v.earliest_clear.timestamp() for k, v in zones if v.earliest_clear}
        yield "zone_earliest_clear_timestamp_seconds", "The countdown's end.", "zone", ends

    def _sources(self) -> Iterable[tuple[str, str, str, _Series]]:
        view = self._levels.view
        stations = view.stations.items()
        heard: _Series = {(k,): v.heard_s for k, v in stations}
        yield "station_heard_timestamp_seconds", "When it was last heard.", "station", heard
        covering: _Series = {(k,): v.covering for k, v in stations if v.mill}
        yield "station_covering", "1 while its mill gives coverage.", "station", covering
        field: _Series = {(k,): v.block.peak_v_per_m for k, v in stations if v.block and v.covering}
        yield "station_field_volts_per_meter", "The field at a covering mill.", "station", field
        backlog: _Series = {(k,): v.health.backlog for k, v in stations if v.health}
        yield "station_backlog_messages", "Messages in its outbox.", "station", backlog
        through: _Series = {(k,): v.covered[-1][1] for k, v in view.feeds.items() if v.covered}
        yield "feed_complete_timestamp_seconds", "The feed is complete up to this.", "feed", through
