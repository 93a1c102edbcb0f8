"""Keeping the public pages' server and the sender of Web Push supplied. Each is a process."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, MutableMapping

from fulmen_core.errors import InputError
from fulmen_core.supervisor import Child, JobEnded
from fulmen_hub.service import HubAccess
from fulmen_hub.settings.public import PublicSettings
from fulmen_hub.status.zones import SiteLevels, follow_levels

PATIENCE_S = 60.0
LEAVING_S = 1.6
# On a large site some level is always changing, and each change would be passed on at once.
MOST_LOAD, LONGEST_REST_S = 0.05, 0.5


def serve_pages(hub: HubAccess, settings: PublicSettings, stop: threading.Event) -> None:
    from fulmen_hub.public import server
    from fulmen_hub.public.snapshots import snapshot_of
    from fulmen_hub.public.standings import Standings

    standings = Standings()
    with _process(server.run, settings, hub.config.database_url, hub.config.site) as child:
        for levels in _paced_levels(hub, stop):
            _tell(child, snapshot_of(levels.view, standings), stop)


def push(hub: HubAccess, problems: MutableMapping[str, str | None], stop: threading.Event) -> None:
    from fulmen_hub.public.push import process
    from fulmen_hub.public.push.bulletins import Bulletins

    bulletins = Bulletins()
    with _process(process.run, hub.config.database_url, hub.config.site) as child:
        for levels in _paced_levels(hub, stop):
            # Until the checkpoint has been read, holds and the ids of renamed zones are missing.
            if levels.view.restored and levels.view.config.public.pushes:
                problems["push"] = _tell(child, bulletins.of(levels, hub.clock()), stop)


def _paced_levels(hub: HubAccess, stop: threading.Event) -> Iterator[SiteLevels]:
    for levels in follow_levels(hub, stop, threading.Event()):
        began_s = time.thread_time()
        yield levels
        stop.wait(min((time.thread_time() - began_s) / MOST_LOAD, LONGEST_REST_S))


def _tell(child: Child, news: object, stop: threading.Event) -> str | None:
    """Returns the problem that the process has, if any."""
    child.send(news)
    answer: InputError | str | None = child.receive(PATIENCE_S, lambda _: stop.is_set())
    if isinstance(answer, InputError):
        raise answer
    return answer


@contextlib.contextmanager
def _process(run: Callable[..., None], *arguments: object) -> Iterator[Child]:
    with contextlib.closing(Child(run, *arguments)) as child:
        yield child
        # It finishes what it is sending and stores who was told. Its end closes the line.
        with contextlib.suppress(JobEnded):
            child.send(None)
            while True:
                child.receive(LEAVING_S)
