"""What a service may see of the hub.

A service is a function `run(hub, stop)`, on a thread of its own for as long as the hub leads the
site. It reads the view, and all that it has to say goes back in through `submit`.
"""

import contextlib
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from sqlalchemy import Engine

from fulmen_core.clock import Clock
from fulmen_core.supervisor import Job, Jobs
from fulmen_hub.editing.settings_file import SettingsFile
from fulmen_hub.messages.inputs import ReadThrough, SiteInput
from fulmen_hub.messages.step import StepResult
from fulmen_hub.messages.view import View, ViewUpdate
from fulmen_hub.settings.hub import HubConfig

FOLLOW_EVERY_S = 0.5

T = TypeVar("T")


class HubAccess(Protocol):
    @property
    def config(self) -> HubConfig:
        """The settings in force, a new object after each change. A view has its own `config`."""

    @property
    def settings_file(self) -> SettingsFile | None:
        """The file that the settings come from, through which they are changed."""

    @property
    def clock(self) -> Clock: ...

    @property
    def downloads(self) -> Path | None:
        """Where the feeds of all the hub's sites share what they fetch. None with one site."""

    @property
    def engine(self) -> Engine:
        """The database. Its tables exist once `store_opened` is set."""

    @property
    def store_opened(self) -> threading.Event: ...

    @property
    def view(self) -> View:
        """Renewed at each change of level, and twice a second."""

    @property
    def publishing(self) -> bool:
        """False while another hub might be leading the site."""

    @property
    def connections(self) -> int:
        """Rises with each new connection to a broker, which may have lost what it retained."""

    def submit(self, item: SiteInput | ReadThrough | ViewUpdate) -> None:
        """Hands an input to the next step. Waits while the hub's inbox is full."""

    def reconfigure(self, config: HubConfig) -> Future[None]:
        """Asks for new settings. They take effect in one step, once their zones have been judged.

        Raises InputError for what cannot change while the hub runs. The future has one if the
        settings could not be taken. Either way the old ones run on, whole.
        """

    def listen(self, listener: Callable[[StepResult], None]) -> Callable[[], None]:
        """Returns a function that removes the listener.

        The listener runs after each step, on the step's thread, so it must only enqueue. Where
        there may be a standby, it hears of an action only once that hub would find it too.
        """

    def publish(self, topic: str, payload: bytes | str, *, retain: bool = False) -> bool:
        """Returns False if the message could not be sent. It is not kept for later."""


def follow(
    hub: HubAccess,
    stop: threading.Event,
    jobs_for: Callable[[HubConfig], Mapping[str, tuple[object, Job]]],
    report: Callable[[str, BaseException], object],
    closing_s: float,
    every_s: float = FOLLOW_EVERY_S,
    each: Callable[[], object] = lambda: None,
) -> None:
    """Supervises the jobs that the settings call for, and calls `each` every `every_s`.

    `jobs_for` gives each job with the settings that it uses. A change restarts only the jobs whose
    settings it has changed.
    """
    config = None
    with contextlib.closing(Jobs(report, closing_s)) as jobs:
        while True:
            if config is not (config := hub.config):
                jobs.keep(jobs_for(config))
            if stop.wait(every_s):
                return
            each()


class PerConfig(Generic[T]):
    """Gives what `make` makes of the hub's settings, and makes it again only after a change."""

    def __init__(self, hub: HubAccess, make: Callable[[HubConfig], T]) -> None:
        self._hub, self._make = hub, make
        self._made: tuple[HubConfig, T] | None = None

    def __call__(self, config: HubConfig | None = None) -> T:
        """For `config`, such as a view's, or else for the settings in force."""
        config, made = config or self._hub.config, self._made
        if made is None or made[0] is not config:
            self._made = made = config, self._make(config)
        return made[1]
