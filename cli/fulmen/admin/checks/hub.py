"""Checking a hub."""

import secrets
import socket
from collections.abc import Iterator
from pathlib import Path

from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy.exc import SQLAlchemyError

from fulmen.admin.checks.broker import BrokerSession, each_logged_in, joined, login_verdict, wait
from fulmen.admin.checks.feeds import check_feed
from fulmen.admin.checks.files import check_folder, check_secrets, secret_files
from fulmen.admin.checks.levels import hub_outputs, zone_levels
from fulmen.admin.checks.targets import check_targets
from fulmen.admin.checks.verdicts import Verdict, fail, ok, warn
from fulmen_core import topics
from fulmen_core.area import Area
from fulmen_core.errors import InputError
from fulmen_core.rules.inputs import Covering
from fulmen_core.rules.policy import Zone
from fulmen_core.rules.site import Rules
from fulmen_core.rules.zone_index import ZoneIndex
from fulmen_core.units import MILL_REACH_KM
from fulmen_edge.config import EdgeConfig
from fulmen_edge.drivers.mill import MillSettings
from fulmen_hub.settings.hub import HubBroker, HubConfig
from fulmen_hub.setup.mosquitto import BrokerFolder
from fulmen_hub.store.database import alembic_config, cause, open_database

_WANTED_MEGABYTES = 2000
# The site's lock relies on idle_session_timeout.
_OLDEST_POSTGRESQL = 14
_NEEDS = {
    Covering.MILLS: "part of it is over 5 nmi from every mill",
    Covering.STRIKES: "no strike feed spans it and its watch radius",
}


def check_hub(config: HubConfig, path: Path, send_test: bool) -> Iterator[Verdict]:
    private = secret_files(config, path)
    for own in dict.fromkeys(filter(None, map(BrokerFolder.beside, config.brokers))):
        private += own.secret_files
    yield from check_secrets(private)
    yield check_folder(config.state_dir, _WANTED_MEGABYTES)
    if not config.has_position:
        yield warn("position", "the site has none: see has_position in its config")
    yield from _zones(config)
    yield from hub_outputs(config)
    yield from check_targets(config, send_test)
    try:
        yield _database(config)
    except InputError as error:
        yield fail("database", str(error))
    yield from _brokers(config)
    yield from (check_feed(config, feed) for feed in config.feeds)


def check_pair(hub: HubConfig, edge: EdgeConfig) -> Iterator[Verdict]:
    """What a station's config and its hub's must agree on."""
    has_mill = any(isinstance(sensor, MillSettings) for sensor in edge.sensors)
    if edge.station not in [station.name for station in hub.stations]:
        yield fail("station", f"the hub has no [[station]] called {edge.station}")
    elif has_mill != (edge.station in hub.mills):
        yield fail("station", f"set mill = {str(has_mill).lower()} in its [[station]] at the hub")
    if len(edge.brokers) < len(hub.brokers):
        yield warn("broker", f"the hub has {len(hub.brokers)} brokers: list them all here too")
    for relay in edge.relays:
        if relay.zone and relay.zone not in [zone.name for zone in hub.zones]:
            yield fail(f"relay {relay.name}", f"the hub has no zone called {relay.zone}")


def is_stopped(broker: HubBroker) -> bool:
    """Whether this is an embedded broker whose port is free."""
    if not broker.embedded:
        return False
    try:
        family = socket.AF_INET6 if ":" in broker.host else socket.AF_INET
        socket.create_server((broker.host, broker.port), family=family).close()
    except OSError:
        return False
    return True


def _zones(config: HubConfig) -> Iterator[Verdict]:
    for name, rules in Rules(config.zones, config.sources).zones.items():
        subject = f"zone {name}"
        yield zone_levels(config, rules.zone)
        if lacking := [_need(config, rules.zone, kind) for kind, team in rules.teams if not team]:
            yield fail(subject, f"can never be clear: {', and '.join(lacking)}")
            continue
        text = f"can be covered by {' and '.join(rules.requires)}"
        if sole := [team[0] for _, team in rules.teams if len(team) == 1]:
            text += f"; it cannot do without {', '.join(sole)}"
        yield ok(subject, text)
    index = ZoneIndex(config.zones)
    for name, place in config.mills.items():
        _, near = index.near([place.lat], [place.lon], MILL_REACH_KM)
        if all(config.zones[number].distance_km(place) > MILL_REACH_KM for number in near):
            nearest_km = min(zone.distance_km(place) for zone in config.zones)
            yield warn(
                f"station {name}", f"is {nearest_km:,.0f} km from a zone, too far to warn it"
            )


def _need(config: HubConfig, zone: Zone, kind: Covering) -> str:
    for source in config.sources if kind is Covering.STRIKES else ():
        area = source.sees
        if source.late_s and isinstance(area, Area) and area.spans(zone, zone.watch_radius_km):
            return (
                f"{source.name} can warn {source.late_s / 60:.0f} min late. Add a mill or a quicker"
                " feed, or accept that with accept_late_warnings = true in its [[feed]]"
            )
    return _NEEDS[kind]


def _database(config: HubConfig) -> Verdict:
    engine = open_database(config.database_url)
    sqlite = engine.dialect.name == "sqlite"
    if sqlite and not (file := Path(str(engine.url.database))).exists():
        if (folder := check_folder(file.parent, 0)).grade != "ok":
            return fail("database", folder.text)
        return ok("database", f"{file} will be made when the hub starts")
    try:
        with engine.connect() as connection:
            if not sqlite and (engine.dialect.server_version_info or ()) < (_OLDEST_POSTGRESQL,):
                return fail("database", f"PostgreSQL must be {_OLDEST_POSTGRESQL} or later")
            version = MigrationContext.configure(connection).get_current_revision()
            scripts = ScriptDirectory.from_config(alembic_config(connection))
            if version and version not in [script.revision for script in scripts.walk_revisions()]:
                return fail("database", "was written by a newer Fulmen")
            if sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            connection.exec_driver_sql("CREATE TABLE never_committed (x INTEGER)")
            connection.rollback()
    except SQLAlchemyError as error:
        return fail("database", cause(error))
    finally:
        engine.dispose()
    return ok("database", f"{engine.dialect.name} can be written")


def _brokers(config: HubConfig) -> Iterator[Verdict]:
    if is_stopped(first := config.brokers[0]):
        yield ok("broker", f"the hub will run its own on {first.where}")
        return
    probe, states = topics.site(config.site, "check"), topics.zone(config.site, "+", "state")
    with each_logged_in(config.brokers, [probe, states]) as (sessions, causes):
        yield from (fail("broker", cause) for cause in causes)
        yield from (_broker(config, session, probe, states) for session in sessions)
        yield from joined(sessions, probe)


def _broker(config: HubConfig, session: BrokerSession, probe: str, states: str) -> Verdict:
    broker = session.broker
    if not session.echoes(probe, secrets.token_hex(8)):
        return fail(
            "broker",
            f"{broker.username} may not write the topics of {config.site} at {broker.where}",
        )
    if config.brokers[0].embedded and not wait(lambda: session.heard(states, retained=True)):
        return fail(
            "broker",
            f"another broker is on {broker.where}: set embedded = false, or change the port",
        )
    return login_verdict(broker)
