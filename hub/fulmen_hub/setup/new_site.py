"""A new site's files."""

import contextlib
import logging
import shlex
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from fulmen_core.area import Area
from fulmen_core.errors import InputError
from fulmen_core.geometry import Place
from fulmen_core.link import Broker
from fulmen_core.rules.policy import PRESETS, Zone
from fulmen_core.settings import validate
from fulmen_hub.settings.feeds import goes_for
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.setup.certificate import certificate_name
from fulmen_hub.setup.files import render, write_private
from fulmen_hub.setup.free_feeds import ChosenFeed, FeedWishes, choose_feeds
from fulmen_hub.setup.locality import locality_of
from fulmen_hub.setup.mosquitto import BrokerFolder, after_a_change, new_password
from fulmen_hub.setup.roles import BrokerRole, login_of, rights

log = logging.getLogger(__name__)

FIRST_SERIAL_PORT = "/dev/ttyUSB0"
GLM_RADIUS = "200 km"
STATION, ZONE = "mill-1", "main"
ZONE_RADIUS = "500 m"
PLAIN_PORT, TLS_PORT = 1883, 8883
_PASSWORD = Path("hub.password")


@dataclass(frozen=True)
class NewSite:
    """A site to set up. With neither `place` nor `mill` it is a trial, with a simulated mill."""

    name: str
    place: Place | None
    preset: str = "default"
    glm: bool = False
    mill: str | None = None
    relay: int | None = None
    wishes: FeedWishes = field(default_factory=FeedWishes)
    has_mills: bool = False
    notify: str | None = None

    def __post_init__(self) -> None:
        if self.preset not in PRESETS:
            raise InputError(f"--preset: choose from {', '.join(PRESETS)}")

    @cached_property
    def feeds(self) -> list[ChosenFeed]:
        if not self.place:
            return []
        zone, country = first_zone(self.place, self.preset), locality_of(self.place).country
        return choose_feeds(zone, country, self.wishes, has_mills=self.has_mills)

    def on_one_machine(self, folder: Path, port: int | None) -> list[Path]:
        brokers = [Broker(port=port or PLAIN_PORT)]
        with_strikes = self.glm or self.wishes.free
        with_station = bool(self.mill or self.relay is not None or not with_strikes)
        simulated = self.place is None and self.mill is None
        mill = self.mill or (None if with_strikes else FIRST_SERIAL_PORT)
        files = {
            folder / "hub.toml": self.hub_text(brokers, STATION if with_station else None, mill)
        }
        if with_station:
            files[folder / "edge.toml"] = render(
                "edge.toml",
                site=self.name,
                name=STATION,
                zone=ZONE,
                preset=self.preset,
                warning_field=None,
                brokers=brokers,
                mill=mill,
                relay=self.relay,
                simulated=simulated,
            )
        files |= self._key_files(folder)
        _write_new(files)
        return list(files)

    def on_a_network(self, folder: Path, hosts: Sequence[str], port: int | None) -> list[Path]:
        files = self._key_files(folder)
        refuse_existing([folder / "hub.toml", *files])
        first, *others = hosts
        with self.logged_in(folder, first, port) as (broker, mosquitto):
            brokers = [broker, *(beside(broker, mosquitto, host, port, folder) for host in others)]
            files = {folder / "hub.toml": self.hub_text(brokers), **files}
            _write_new(files)
        log.info("Start the broker: mosquitto -c %s", shlex.quote(str(mosquitto.config)))
        for other in brokers[1:]:
            log.info(mosquitto.add_other(other.host, other.port, first))
        return [*files, folder / _PASSWORD, mosquitto.path]

    def sharing_brokers(self, folder: Path, shared: HubConfig) -> list[Path]:
        """Gives the hub a login to the brokers of another site, whose config is `shared`."""
        mosquitto = BrokerFolder.of(shared.brokers, "--share-broker")
        if any(other.endswith(f"@{self.name}") for other in mosquitto.logins()):
            raise InputError(f"{mosquitto.path}: already serves a site called {self.name}")
        login = {"username": login_of("hub", self.name), "password_file": _PASSWORD}
        brokers = [broker.model_copy(update=login) for broker in shared.brokers]
        files = {folder / "hub.toml": self.hub_text(brokers), **self._key_files(folder)}
        refuse_existing([*files, folder / _PASSWORD])
        _write_new(files)
        self._grant(folder, mosquitto)
        log.info(after_a_change(mosquitto, shared.brokers))
        return [*files, folder / _PASSWORD]

    @contextlib.contextmanager
    def logged_in(
        self, folder: Path, host: str, port: int | None
    ) -> Iterator[tuple[Broker, BrokerFolder]]:
        """Sets up Mosquitto and the hub's login, if the block that writes its config succeeds."""
        certificate_name(host)
        mosquitto = BrokerFolder(folder / "broker")
        # Compose needs the empty folder before it starts anything.
        if not mosquitto.path.is_dir() or any(mosquitto.path.iterdir()):
            refuse_existing([mosquitto.path])
        refuse_existing([folder / _PASSWORD])
        broker = Broker(
            host=host,
            port=port or TLS_PORT,
            username=login_of("hub", self.name),
            password_file=_PASSWORD,
            ca_file=mosquitto.certificate.relative_to(folder),
        )
        yield broker, mosquitto
        mosquitto.create(host)
        self._grant(folder, mosquitto)
        mosquitto.configure(host, broker.port)

    def _grant(self, folder: Path, mosquitto: BrokerFolder) -> None:
        password = new_password()
        write_private(folder / _PASSWORD, f"{password}\n")
        with mosquitto.locked():
            mosquitto.grant(
                login_of("hub", self.name), password, rights(BrokerRole.HUB, self.name, "hub")
            )

    def _key_files(self, folder: Path) -> dict[Path, str]:
        """Empty, and already closed to other users."""
        return {folder / feed.key_file: "" for feed in self.feeds if feed.key_file}

    def hub_text(
        self, brokers: Sequence[Broker], station: str | None = None, mill: str | None = None
    ) -> str:
        place = self.place
        goes = (
            self.glm and place and goes_for(Area(lat=place.lat, lon=place.lon, radius=GLM_RADIUS))
        )
        if self.glm and not goes:
            raise InputError(
                "--glm: no GOES satellite sees this position well. They cover the Americas, where"
                " longitudes are negative; docs/feeds.md has other strike feeds"
            )
        text = render(
            "hub.toml",
            site=self.name,
            brokers=brokers,
            zone=ZONE,
            zone_radius=ZONE_RADIUS,
            place=place,
            locality=place and locality_of(place),
            feeds=self.feeds,
            preset=self.preset,
            presets=PRESETS,
            name=station,
            mill=mill,
            goes=goes,
            glm_radius=GLM_RADIUS,
            notify=self.notify,
        )
        validate(HubConfig, tomllib.loads(text), "hub.toml")
        return text


def beside(
    first: Broker, mosquitto: BrokerFolder, host: str, port: int | None, folder: Path
) -> Broker:
    """A further broker with the first one's login, for a config in `folder`."""
    port = port or TLS_PORT
    ca_file = mosquitto.other(host, port).certificate
    ca_file = ca_file.relative_to(folder) if ca_file.is_relative_to(folder) else ca_file
    return first.model_copy(update={"host": host, "port": port, "ca_file": ca_file})


def first_zone(place: Place, preset: str) -> Zone:
    table = {"name": ZONE, "lat": place.lat, "lon": place.lon, "radius": ZONE_RADIUS}
    return validate(Zone, table | {"preset": preset}, "the position")


def refuse_existing(paths: list[Path]) -> None:
    for path in paths:
        if path.exists() or path.is_symlink():
            raise InputError(f"{path}: is there already, so nothing was written")


def _write_new(files: dict[Path, str]) -> None:
    refuse_existing(list(files))
    for path, text in files.items():
        write_private(path, text)
