"""Serving the console for as long as this hub leads the site."""

import contextlib
import logging
import threading

from fulmen_hub.console.access import Console
from fulmen_hub.console.app import create_app
from fulmen_hub.public.app import PublicApp
from fulmen_hub.public.push.subscriptions import Subscriptions
from fulmen_hub.public.snapshots import Snapshots
from fulmen_hub.service import HubAccess
from fulmen_hub.web_server import MOST_CONNECTIONS, listen, serve

log = logging.getLogger(__name__)

# The public page may keep this many of the console's connections waiting for news.
PUBLIC_WAITING = MOST_CONNECTIONS // 5


def run(hub: HubAccess, stop: threading.Event) -> None:
    settings = hub.config.console
    if not settings.enabled:
        return
    advice = "set another port under [console]"
    with listen(settings, advice) as listener, contextlib.closing(Console(hub)) as console:
        log.info("the console of %s is at %s", hub.config.site, settings.address)
        if not console.accounts.read():
            log.info("it has no users yet: add one with `fulmen user add NAME --role admin`")
        latest, subscriptions = Snapshots(hub, stop), Subscriptions(hub.engine, hub.config.site)
        with contextlib.closing(subscriptions):
            app = PublicApp(latest, subscriptions, PUBLIC_WAITING, others=create_app(console))
            serve(app, settings, listener, stop.is_set)
