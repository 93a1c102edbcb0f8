"""The public pages on a port and in a process of their own.

A crowd then takes neither the rules' GIL nor the hub's file descriptors.
"""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection

from fulmen_core.errors import InputError
from fulmen_hub.public.app import PublicApp
from fulmen_hub.public.push.subscriptions import Subscriptions
from fulmen_hub.public.snapshots import Snapshot
from fulmen_hub.settings.public import PublicSettings
from fulmen_hub.store.database import open_database
from fulmen_hub.web_server import listen, serve

MOST_CONNECTIONS = 10_000
PLACES = 8000


def make_room() -> None:
    """Lets this process hold a crowd's sockets, and has it give way to the rules."""
    if sys.platform != "win32":
        import resource

        os.nice(5)
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < MOST_CONNECTIONS + 200:
            wanted = MOST_CONNECTIONS + 200
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard)
            )


def run(line: Connection, settings: PublicSettings, database_url: str, site: str) -> None:
    """Takes snapshots until it is sent None. It answers each with None, or with why it failed."""
    make_room()
    latest: Snapshot = line.recv()
    stop = threading.Event()
    app = PublicApp(lambda: latest, Subscriptions(open_database(database_url), site), PLACES)
    trusted = {"forwarded_allow_ips": str(settings.proxy)} if settings.proxy else {}

    def serving() -> None:
        with listen(settings, "set another port under [public]") as listener:
            serve(app, settings, listener, stop.is_set, MOST_CONNECTIONS, **trusted)

    # Off the main thread uvicorn leaves signals alone, and the hub ends this process itself.
    with ThreadPoolExecutor(1) as thread:
        server = thread.submit(serving)
        try:
            while not server.done():
                line.send(None)
                if (sent := line.recv()) is None:
                    return
                latest = sent
            server.result()
        except InputError as error:
            line.send(error)
        finally:
            stop.set()
