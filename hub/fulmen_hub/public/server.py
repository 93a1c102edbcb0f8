"""The public pages on a port and in a process of their own.

A crowd then takes neither the rules' GIL nor the hub's file descriptors.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection

from fulmen_core.errors import InputError
from fulmen_hub.public.app import PublicApp
from fulmen_hub.public.push.subscriptions import Subscriptions
from fulmen_hub.public.room import MOST_CONNECTIONS, allow_many_sockets, give_way_to_the_rules
from fulmen_hub.public.snapshots import Snapshot
from fulmen_hub.settings.public import PublicSettings
from fulmen_hub.store.database import open_database
from fulmen_hub.web_server import listen, serve

PLACES = 8000


def run(line: Connection, settings: PublicSettings, database_url: str, site: str) -> None:
    """Takes snapshots until it is sent None. It answers each with None, or with why it failed."""
    allow_many_sockets()
    give_way_to_the_rules()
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
