"""A hub process: it serves each of its sites whenever it leads them."""

import contextlib
import gc
import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from fulmen_core.clock import Clock, system_clock
from fulmen_core.errors import InputError
from fulmen_core.files import locked
from fulmen_core.process import report_progress
from fulmen_core.supervisor import Job, describe, supervised
from fulmen_hub.editing import opening
from fulmen_hub.editing.settings_file import SettingsFile, cause_of
from fulmen_hub.runtime.hub import IDLE_STEP_S, MOST_PER_STEP, Hub
from fulmen_hub.runtime.leader_election import LeaderElection, SoleLeader
from fulmen_hub.runtime.standby.settings import fill_in_from_database
from fulmen_hub.runtime.standby.sharing import Sharing
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.store.database import open_database

log = logging.getLogger(__name__)

PROGRESS_S = 5.0
LOADING_S = 10.0
FILE_TURN_S = 0.2
JOBS_CLOSING_S = 2.0
# A step for every message would trade the GIL with the link's thread thousands of times a second.
GATHER_S = 0.005
# A step lets go of the GIL in many of NumPy's calls, and waits this long each time for a service
# that has taken it. Python's own is 5 ms.
SWITCH_S = 0.001


def serve(
    configs: Sequence[Path | HubConfig],
    stop: threading.Event,
    clock: Clock = system_clock,
    reload: threading.Event | None = None,
) -> None:
    """Setting `reload` has each site that was given as a file take in what was edited there."""
    sites = [_SiteRunner(config, clock) for config in configs]
    downloads = sites[0].config.data_dir / "shared-downloads" if len(sites) > 1 else None
    _collect_garbage_less(sum(len(site.config.stations) for site in sites))
    sys.setswitchinterval(SWITCH_S)
    with contextlib.ExitStack() as exits:
        for site in sites:
            exits.enter_context(site.lead_alone())
        for site in sites:
            if site.file:
                opening.begin(site.file)
        brokers = {(b.host, b.port) for site in sites for b in site.config.brokers if b.embedded}
        for host, port in brokers:
            from fulmen_hub.runtime.embedded_broker import embedded_broker

            names = [site.config.site for site in sites]
            broker = exits.enter_context(embedded_broker(host, port, names))
            for site in sites:
                site.admissions.append(broker.admit)
        pool = exits.enter_context(ThreadPoolExecutor(len(sites)))
        exits.callback(stop.set)
        running = [pool.submit(site.run, stop, downloads) for site in sites]
        while not stop.wait(0.25) and not any(future.done() for future in running):
            if reload and reload.is_set():
                reload.clear()
                for site in sites:
                    site.reload.set()
            if all(time.monotonic() - site.advanced_s < PROGRESS_S for site in sites):
                report_progress()
    for future in running:
        future.result()


def _open(path: Path) -> SettingsFile:
    if path.is_file() and not opening.last_in_force(path):
        fill_in_from_database(path)
    return opening.open_for_a_hub(path)


def _collect_garbage_less(stations: int) -> None:
    """Collects garbage less often, and leaves out what exists once the services have loaded.

    A full collection walks every loaded library, and stops the rules for a tenth of a second. The
    threshold is above all that the stations' latest messages and views take. Those are freed
    without a collection, and walking them for 5,000 stations takes half a second.
    """
    gc.set_threshold(50_000 + 250 * stations, 10, 10)
    loaded = threading.Timer(LOADING_S, gc.freeze)
    loaded.daemon = True
    loaded.start()


class _SiteRunner:
    def __init__(self, source: Path | HubConfig, clock: Clock) -> None:
        self._source = source if isinstance(source, HubConfig) else _open(source)
        self.file = None if isinstance(self._source, HubConfig) else self._source
        self.admissions: list[Callable[[HubConfig], HubConfig]] = []
        self.reload, self._clock = threading.Event(), clock
        self._engine = open_database(self.config.database_url)
        self._shared = self._engine.dialect.name == "postgresql"
        self.advanced_s = time.monotonic()

    @property
    def config(self) -> HubConfig:
        return self._source if isinstance(self._source, HubConfig) else self._source.config

    @contextlib.contextmanager
    def lead_alone(self) -> Iterator[None]:
        """On SQLite, takes a lock that refuses a second hub."""
        with contextlib.ExitStack() as exits:
            if not self._shared:
                path = Path(f"{self._engine.url.database}-{self.config.site}.lock")
                path.parent.mkdir(parents=True, exist_ok=True)
                try:
                    exits.enter_context(locked(path, 0))
                except TimeoutError as error:
                    raise InputError(
                        f"another hub is serving {self.config.site}: a standby needs PostgreSQL"
                    ) from error
                except OSError as error:
                    log.warning("a second hub would not be refused: %s", cause_of(error))
            yield

    def run(self, stop: threading.Event, downloads: Path | None) -> None:
        config, file = self._admitted(self.config), self.file
        leader = (
            LeaderElection(self._engine, config.brokers, config.site)
            if self._shared
            else SoleLeader()
        )
        sharing = Sharing(file, self._engine) if file and self._shared else None
        jobs: dict[str, Job] = {"file": partial(self._follow_file, file)} if file else {}
        jobs |= {"sharing": sharing.run} if sharing else {}
        with leader, supervised(jobs, self._crashed, JOBS_CLOSING_S):
            while not stop.is_set():
                if leader.leads():
                    with contextlib.ExitStack() as exits:
                        if sharing:
                            exits.enter_context(sharing.leading(has_database=leader.may_write()))
                        self._serve(leader, stop, downloads)
                leader.advanced()
                self.advanced_s = time.monotonic()
                stop.wait(IDLE_STEP_S)

    def _admitted(self, config: HubConfig) -> HubConfig:
        for admit in self.admissions:
            config = admit(config)
        return config

    def _follow_file(self, file: SettingsFile, stop: threading.Event) -> None:
        while not stop.wait(FILE_TURN_S):
            if self.reload.is_set():
                self.reload.clear()
                try:
                    file.take_in()
                except (InputError, OSError) as error:
                    file.refuse(error)
            file.refresh()

    def _crashed(self, name: str, error: BaseException) -> None:
        log.warning("%s %s: %s", self.config.site, name, describe(error))

    def _serve(self, leader: SoleLeader, stop: threading.Event, downloads: Path | None) -> None:
        config = self.config
        if self.file:
            self.file.running = config
        hub = Hub(
            self._admitted(config),
            self._clock,
            leader=leader,
            downloads=downloads,
            settings_file=self.file,
        )
        with hub:
            log.info("serving %s", config.site)
            while leader.leads() and not stop.is_set():
                result = hub.step()
                for event in result.events:
                    log.info("%s is %s: %s", event.zone, event.level, event.reasons[0].text)
                self.advanced_s = time.monotonic()
                if len(result.measured) < MOST_PER_STEP / 2:
                    time.sleep(GATHER_S)
        log.info("no longer serving %s", config.site)
