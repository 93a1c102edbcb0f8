"""Changes of settings that have been asked for, on their way to the step."""

import contextlib
from collections import deque
from concurrent.futures import Future

from fulmen_core.errors import InputError
from fulmen_hub.decide.changes.reconfiguration import Reconfiguration
from fulmen_hub.decide.site import Site
from fulmen_hub.settings.changes import check_change
from fulmen_hub.settings.hub import HubConfig

_STOPPED = "the hub stopped before it took the new settings"


class PendingChanges:
    """They take effect one at a time, in the order in which they were asked for."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[Reconfiguration, Future[None]]] = deque()
        self._closed = False

    def add(self, running: HubConfig, config: HubConfig) -> Future[None]:
        """Runs on the caller's thread."""
        check_change(running, config)
        config = config.with_logins(running.brokers[0].logins)
        done = Future[None]()
        # Once it is asked for, the caller cannot know whether a change can still be called off.
        done.set_running_or_notify_cancel()
        self._waiting.append((Reconfiguration(config), done))
        if self._closed:
            self.close()
        return done

    def offer(self, site: Site) -> None:
        if self._waiting:
            site.change = self._waiting[0][0]

    def settle(self) -> None:
        """Answers the caller of a change that was offered, if the step has dealt with it."""
        if self._waiting and (change := self._waiting[0][0]).ended:
            done = self._waiting.popleft()[1]
            if change.problem:
                done.set_exception(InputError(change.problem))
            else:
                done.set_result(None)

    def close(self) -> None:
        self._closed = True
        with contextlib.suppress(IndexError):
            while True:
                self._waiting.popleft()[1].set_exception(InputError(_STOPPED))
