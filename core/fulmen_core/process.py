"""Running as a service: stopping on a signal, and reporting progress to systemd."""

import contextlib
import os
import signal
import socket
import threading


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


def reload_on_signal() -> threading.Event:
    """An event that SIGHUP sets, on the systems that have that signal."""
    reload = threading.Event()
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda *_: reload.set())
    return reload


def report_progress() -> None:
    """Call only from the loop that does the real work: systemd restarts us when calls cease."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line, contextlib.suppress(OSError):
            line.setblocking(False)
            line.sendto(b"READY=1\nWATCHDOG=1", address.replace("@", "\0", 1))
