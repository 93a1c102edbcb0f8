"""Putting the simulated clock, threads, network and pins under Fulmen's own modules."""

import contextlib
import functools
import gc
import importlib
import logging
import pkgutil
import random
import sqlite3
import sys
import threading
import uuid
from collections import defaultdict
from types import ModuleType, SimpleNamespace
from unittest.mock import patch

import httpx
from sqlalchemy import event
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.pool import Pool

from fulmen_hub.feeds.shared_process import SharedProcess
from fulmen_hub.providers import satellite
from support.simulation import primitives
from support.simulation.network import Client

_PACKAGES = ("fulmen_core", "fulmen_edge", "fulmen_hub")
# These need a GPU, a device or a real socket.
_LEFT_OUT = ("console", "gpu", "migrations", "embedded_broker", "modbus", "drivers.")
_REAL_LOCK = type(threading.Lock())


@functools.cache
def _modules():
    for package in map(importlib.import_module, _PACKAGES):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not any(part in found.name for part in _LEFT_OUT):
                importlib.import_module(found.name)
    # Each run ends with a collection, which need not walk the libraries.
    gc.freeze()
    return [module for name, module in sys.modules.items() if name.startswith(_PACKAGES)]


@contextlib.contextmanager
def substituted(scheduler, broker, serve_http, pins, seed):
    """`serve_http` answers every request, and `pins` gets each process's pins by number."""
    rng, transport = random.Random(seed), httpx.MockTransport(serve_http)
    modules = primitives.MODULES | {
        "secrets": SimpleNamespace(token_hex=lambda size: rng.randbytes(size).hex()),
        "uuid": SimpleNamespace(uuid4=lambda: uuid.UUID(bytes=rng.randbytes(16))),
        "httpx": SimpleNamespace(
            **vars(httpx)
            | {
                "Client": lambda: httpx.Client(transport=transport, trust_env=False),
                "stream": lambda *request, verify, **more: httpx.Client(
                    transport=transport, trust_env=False
                ).stream(*request, **more),
            }
        ),
    }
    classes = primitives.CLASSES | {"BulkClient": functools.partial(Client, broker)}

    databases = defaultdict(list)

    def output_device(number, active_high):
        pin = SimpleNamespace(value=False, close=lambda: None)
        pins[scheduler.process, number] = pin
        return pin

    def connect(*arguments, real=sqlite3.connect, **options):
        connection = real(*arguments, **options)
        scheduler.process.on_death.append(connection.close)
        if str(arguments[0]).endswith("fulmen.db") and scheduler.process is not scheduler.world:
            databases[scheduler.process].append(connection)
        return connection

    def wait_for_disk(*_):
        """SQLite would wait for another thread's transaction in real time, and for ever."""
        process = scheduler.process
        while process.machine.disk_stalled:
            scheduler.sleep(1)
        while any(map(_in_transaction, databases[process])):
            scheduler.sleep(0.01)

    with contextlib.ExitStack() as exits:
        exits.enter_context(patch.object(primitives, "current", scheduler))
        for module in _modules():
            for name, value in list(vars(module).items()):
                if isinstance(value, ModuleType) and value.__name__ in modules:
                    exits.enter_context(patch.object(module, name, modules[value.__name__]))
                elif isinstance(value, type) and name in classes:
                    exits.enter_context(patch.object(module, name, classes[name]))
                elif isinstance(value, _REAL_LOCK):
                    exits.enter_context(patch.object(module, name, primitives.Lock()))
        exits.enter_context(patch("fulmen_hub.feeds.service._SHARED", _SharedProcesses()))
        exits.callback(satellite._decoded.cache_clear)
        for module in (sqlite3, sqlite3.dbapi2):
            exits.enter_context(patch.object(module, "connect", connect))
        exits.enter_context(patch("fulmen_core.logs.configure"))
        exits.enter_context(patch("logging.disable"))
        exits.enter_context(patch.object(logging.Logger, "handle", _noting_bugs(scheduler)))
        sys.modules["gpiozero"], real = (
            SimpleNamespace(OutputDevice=output_device, Device=SimpleNamespace(pin_factory=True)),
            sys.modules.get("gpiozero"),
        )
        exits.callback(
            lambda: sys.modules.update(gpiozero=real) if real else sys.modules.pop("gpiozero")
        )
        event.listen(Pool, "checkout", wait_for_disk)
        exits.callback(event.remove, Pool, "checkout", wait_for_disk)
        yield
        # A killed program may leave a generator behind, which must end on this run's scheduler.
        gc.collect()


class _SharedProcesses:
    """A module's globals would be common to all the simulated hubs."""

    def __getitem__(self, name):
        return primitives.current.process.shared.setdefault(name, SharedProcess())


def _in_transaction(connection):
    with contextlib.suppress(sqlite3.ProgrammingError):
        return connection.in_transaction
    return False


def _noting_bugs(scheduler):
    """Fulmen outlives an exception and logs it. One that no fault explains is still a bug."""

    def handle(_logger, record):
        error = record.exc_info and record.exc_info[1]
        explained = isinstance(error, OSError | SQLAlchemyError | sqlite3.Error)
        if error and record.levelno >= logging.ERROR and scheduler.process.alive and not explained:
            scheduler.crashes.append((scheduler.process.name, error))

    return handle
