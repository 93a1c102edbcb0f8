"""A site that runs Fulmen's own hub, agents and sirens, and a record of what people were told."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from types import SimpleNamespace

import httpx

from fulmen_core.clock import to_datetime
from fulmen_core.settings import validate
from fulmen_edge.config import EdgeConfig
from fulmen_edge.runtime.service import EdgeService
from fulmen_edge.siren.config import SirenConfig
from fulmen_edge.siren.service import Siren
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.outputs.plc import signal_of
from fulmen_hub.runtime.serve import serve
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.status.zones import levels_of
from support.simulation import programs
from support.simulation.hub_settings import RENAMED, hub_table
from support.simulation.network import broker_tables
from support.simulation.programs import Mill, Program
from support.simulation.providers import Provider, Strike
from support.simulation.public_providers import PublicProvider
from support.simulation.satellite import Satellite
from support.simulation.scenario import PROVIDERS
from support.simulation.weather import WeatherProvider

RELAY_PIN, HORN_PIN = 17, 18
_FORECAST_EVERY_S = 25
_PROVIDERS = {"goes": Satellite} | dict.fromkeys(PROVIDERS, PublicProvider)
_STOPS_WORK = {"trips_on": "warning", "waits_for_all_clear": True}


@dataclass
class Record:
    """`said` has (time, channel, zone, word) in order. A zone goes by its first name."""

    said: list = field(default_factory=list)
    acknowledged: set = field(default_factory=set)
    actions: list = field(default_factory=list)
    losses: list = field(default_factory=list)
    strikes: dict = field(default_factory=dict)
    forecasts: list = field(default_factory=list)
    felt: list = field(default_factory=list)
    days_ahead: list = field(default_factory=list)
    settings: list = field(default_factory=list)
    changes_taken: int = 0


class SimulatedSite:
    def __init__(self, layout, steps, scheduler, broker, folder):
        self.layout, self.scheduler, self.broker = layout, scheduler, broker
        self.record, self.pins, self.hubs = Record(), {}, {}
        self.webhook, self.changes = SimpleNamespace(faults=[], answers=0), []
        self.last_states, self._started_with = {}, {}
        self._east_km = {zone.name: zone.east_km for zone in layout.zones}
        self._fields = [step for step in steps if step.kind == "field"]
        self._forecasts = [step for step in steps if step.kind == "forecast"]
        self.record.strikes = {self._strike(step): step for step in steps if "strike" in step.kind}
        self.providers = {
            feed.name: _PROVIDERS.get(feed.transport, Provider)(
                feed, list(self.record.strikes), scheduler, broker, folder
            )
            for feed in layout.feeds
        }
        cores = [step for step in steps if step.kind == "core"]
        self.weather = {k: WeatherProvider(k, cores, scheduler, folder) for k in layout.weather}
        self.mills = programs.MILLS = {
            name: Mill(scheduler, cadence_s, partial(self._field, zone.name))
            for name, (zone, cadence_s) in layout.stations.items()
            if cadence_s
        }
        mains = {name: partial(self._hub, name) for name in ("hub", "rival")}
        mains |= {f"station {name}": partial(self._station, name) for name in layout.stations}
        mains |= {f"siren {z.name}": partial(self._siren, z.name) for z in layout.zones if z.siren}
        self.programs = {k: Program(scheduler, k, folder, main) for k, main in mains.items()}
        self.programs["rival"].holds = 1
        self._sounded = defaultdict(set)
        broker.taps.append(self._tap)
        broker.each[0].up = not layout.embedded

    def start(self):
        jobs = [one.keep_running for one in self.programs.values()]
        for job in (*jobs, *(provider.run for provider in self.providers.values()), self._watch):
            self.scheduler.spawn(self.scheduler.world, job)

    def hub_config(self, name):
        feeds = [provider.settings() for provider in (self.providers | self.weather).values()]
        table = hub_table(self.layout, self.changes, feeds)
        return validate(HubConfig, table, name, self.programs[name].folder)

    def serve_http(self, request):
        if self.scheduler.process.machine.cable == "cut":
            raise httpx.ConnectError("no route")
        if request.url.host != "webhook":
            return (self.providers | self.weather)[request.url.host].serve(request)
        self.webhook.answers += 1
        if "hang" in self.webhook.faults:
            self.scheduler.sleep(5)
            raise httpx.ReadTimeout("")
        if not self.webhook.faults and (notice := json.loads(request.content))["zone"]:
            channel = request.url.path.removeprefix("/")
            self._note("notice" if channel == "crew" else channel, notice["zone"], notice["kind"])
        return httpx.Response(500 if self.webhook.faults else 200)

    def attend(self, hub, stop):
        """A service of the hub, through which operators act and a controller reads."""
        process = self.scheduler.process
        self.hubs[process.name] = process, hub
        while not stop.wait(1):
            levels = levels_of(hub)
            for zone in hub.config.zones:
                signal = signal_of(levels, zone.name)
                if signal.safe or signal.may_work:
                    self._note("controller", zone.name, "clear" if signal.safe else "work")

    def administer(self, hub, stop):
        """A service of the hub that hands it each change, as an admin's console would."""
        name, asked = self.scheduler.process.name, {}

        def note(result):
            if result.settings and id(result.settings.zones) in asked:
                changes, _ = asked.pop(id(result.settings.zones))
                self.record.settings.append((self.scheduler.now_s, name, changes))
                self.record.changes_taken += 1

        hub.listen(note)
        changes = self._started_with[name]
        while not stop.wait(1):
            if changes != (changes := self._admins_changes()):
                config = self.hub_config(name)
                asked[id(config.zones)] = changes, config
                hub.reconfigure(config)

    def forecast(self, hub, stop):
        """A service of the hub that stands in for the networks. It foresees nothing else."""
        while not stop.wait(_FORECAST_EVERY_S):
            now_s = self.scheduler.now_s
            for zone in hub.config.zones:
                name = zone.name.removesuffix(RENAMED)
                likely = _is_on(self._forecasts, name, now_s)
                made = ZoneForecast(
                    site="field",
                    zone=zone.name,
                    issued_at=to_datetime(hub.clock().wall_s),
                    model="simulated",
                    probability={30: 0.9 * likely},
                    warning="Lightning is likely" if likely else None,
                    hold_s=30,
                )
                hub.submit(made)
                self.record.forecasts += [(now_s, name)] * likely

    def _strike(self, step):
        away_km = step.choice / 110 if step.kind == "strike" else 12 + step.choice / 150
        away_km = 21.5 + step.choice / 700 if step.kind == "far strike" else away_km
        east_km = self._east_km[step.target.removeprefix("sky ")]
        return Strike(
            step.at_s, east_km + away_km * math.cos(step.choice), away_km * math.sin(step.choice)
        )

    def _field(self, zone, now_s):
        return -4000.0 if _is_on(self._fields, zone, now_s) else 130.0

    def _hub(self, name, stop):
        self._started_with[name] = changes = self._admins_changes()
        taken = self.record.settings
        taken.append((self.scheduler.now_s, name, changes))
        if name == "rival":
            self.scheduler.process.on_death.append(
                lambda: taken.append((self.scheduler.now_s, name, None))
            )
        serve([self.hub_config(name)], stop)

    def _admins_changes(self):
        return [step for step in self.changes if step.target == "admin"]

    def _station(self, name, stop):
        zone, cadence_s = self.layout.stations[name]
        stops_work = {} if zone.trips_on_watch else _STOPS_WORK
        table = {
            "site": "field",
            "station": name,
            "broker": broker_tables(self.layout),
            "local_rule": {"dwell": f"{self.layout.dwell_s} s"},
            "sensor": [{"driver": "simulation", "station": name, "models": False}]
            * bool(cadence_s),
            "relay": [{"pin": RELAY_PIN, "zone": zone.name} | stops_work] * zone.relay,
        }
        folder = self.programs[f"station {name}"].folder
        EdgeService(validate(EdgeConfig, table, name, folder)).run(stop)

    def _siren(self, zone, stop):
        table = {"site": "field", "name": zone, "zone": zone, "horn_pin": HORN_PIN}
        table["broker"] = broker_tables(self.layout)
        Siren(validate(SirenConfig, table, zone, self.programs[f"siren {zone}"].folder)).run(stop)

    def _watch(self):
        """A pin keeps its level while its program is frozen. The manual leaves that to hardware."""
        while True:
            self.broker.tend()
            for name, (zone, _) in self.layout.stations.items():
                process = self.programs[f"station {name}"].process
                if (pin := self.pins.get((process, RELAY_PIN))) and process.running and pin.value:
                    self._note("relay", zone.name, "clear" if zone.trips_on_watch else "work")
            self.scheduler.sleep(1)

    def _tap(self, topic, payload):
        """Hears each message as it leaves its program."""
        leaf = topic.rpartition("/")[2]
        if leaf == "state" and payload:
            state = self.last_states[topic] = json.loads(payload)
            self._note("state", state["zone"], state["level"])
        elif leaf == "day_ahead":
            self.record.days_ahead.append((self.scheduler.now_s, json.loads(payload)["hours"]))
        elif leaf == "ack":
            ack = json.loads(payload)
            for boot, spans in ack["ranges"].items():
                numbers = (n for first, last in spans for n in range(first, last + 1))
                name = self.scheduler.process.name
                self.record.acknowledged |= {(name, self.scheduler.now_s, boot, n) for n in numbers}
        elif leaf == "status":
            status = json.loads(payload)
            for sounded in status["sounded"]:
                if sounded["id"] not in self._sounded[status["zone"]]:
                    self._sounded[status["zone"]].add(sounded["id"])
                    word = {"all_clear": "clear", "alarm": "warning"}[sounded["signal"]]
                    self._note("siren", status["zone"], word, sounded["age_s"])

    def _note(self, channel, zone, word, ago_s=0.0):
        time_s = self.scheduler.now_s - ago_s
        self.record.said.append((time_s, channel, zone.removesuffix(RENAMED), word))


def _is_on(steps, zone, now_s):
    return any(s.target == f"sky {zone}" and s.at_s <= now_s < s.end_s for s in steps)
