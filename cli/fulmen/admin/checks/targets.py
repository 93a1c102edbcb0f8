"""Checking where a hub's messages go. Nothing is sent unless that is asked for."""

import logging
import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from pydantic import HttpUrl, SecretStr

from fulmen.admin.checks.broker import logged_in
from fulmen.admin.checks.verdicts import Verdict, fail, ok, warn
from fulmen_core.errors import InputError
from fulmen_hub.sending.senders import TIMEOUT_S, request
from fulmen_hub.sending.trial import send_test
from fulmen_hub.settings.apprise_urls import apprise_for
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.settings.outputs import Recipient, Webhook
from fulmen_hub.status.advice import standing_advice

_AT_ONCE = 16
# Most Apprise URLs have a token or a number in the place of the host. These have a server.
_SELF_HOSTED = ("json", "xml", "form", "gotify", "apprise")
_UNTRIED = "--send-test tries it"


def check_targets(config: HubConfig, send: bool) -> list[Verdict]:
    # The command turns warnings off, but they are how Apprise tells of a bad number or a failure.
    turned_off = logging.root.manager.disable
    logging.disable(logging.NOTSET)
    try:
        return list(_verdicts(config, send))
    finally:
        logging.disable(turned_off)


def _verdicts(config: HubConfig, send: bool) -> Iterator[Verdict]:
    outputs = config.outputs
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        check = partial(_sent_to, config) if send else _looked_at
        yield from pool.map(check, [*outputs.recipients, *outputs.webhooks])
    if (url := outputs.dead_man_url) and send:
        problem = request("GET", url)
        yield fail("dead_man", problem) if problem else ok("dead_man", "took a ping")
    elif url:
        yield _listens("dead_man", "the monitor", _server_of(url))
    if home := outputs.home_assistant:
        try:
            with logged_in(home, []):
                yield ok("home_assistant", f"{home.where} lets the hub in")
        except InputError as error:
            yield warn("home_assistant", str(error))
    for advice in standing_advice(config, time.time()):
        yield warn(advice.name, advice.text)


def _subject(route: Recipient | Webhook) -> str:
    return f"{'notify' if isinstance(route, Recipient) else 'webhook'} {route.name}"


def _sent_to(config: HubConfig, route: Recipient | Webhook) -> Verdict:
    if problem := send_test(config, route, "fulmen check", time.time()):
        return fail(_subject(route), problem)
    return ok(_subject(route), "took a test message: see that it arrived")


def _looked_at(route: Recipient | Webhook) -> Verdict:
    if isinstance(route, Webhook):
        return _listens(_subject(route), "the webhook", _server_of(route.url))
    service = apprise_for(route.url)[0]
    count = len(service) // (service.retry + 1)
    what = f"{service.service_name}, to {count} address{'' if count == 1 else 'es'}"
    if host := getattr(service, "smtp_host", None):
        return _listens(_subject(route), what, (host, service.port or 0))
    if service.protocol in _SELF_HOSTED or getattr(service, "mode", None) == "private":
        port = service.port or (443 if service.secure else 80)
        return _listens(_subject(route), what, (service.host, port))
    return ok(_subject(route), f"{what}; {_UNTRIED}")


def _server_of(url: SecretStr) -> tuple[str, int]:
    address = HttpUrl(url.get_secret_value())
    return address.host or "", address.port or 0


def _listens(subject: str, what: str, server: tuple[str, int]) -> Verdict:
    """It only warns, since messages may go through a proxy that this connection does not use."""
    try:
        socket.create_connection((server[0].strip("[]"), server[1]), TIMEOUT_S).close()
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "no answer"
        return warn(subject, f"{what}: cannot connect to its server ({cause})")
    return ok(subject, f"{what}: its server answers; {_UNTRIED}")
