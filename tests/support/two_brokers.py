"""Two real brokers that know nothing of each other."""

import contextlib

from support.servers import Mosquitto


@contextlib.contextmanager
def two_brokers(folder):
    for name in "ab":
        (folder / name).mkdir()
    with Mosquitto(folder / "a") as first, Mosquitto(folder / "b") as second:
        yield first, second
