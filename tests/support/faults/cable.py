"""A TCP relay on loopback that can be cut."""

import contextlib
import socket
import threading


class Cable:
    def __init__(self, to_port):
        self._to_port = to_port
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        self._whole = threading.Event()
        self._whole.set()
        self._ends = set()
        threading.Thread(target=self._accept, daemon=True).start()

    @contextlib.contextmanager
    def cut(self, reset):
        """Without `reset` nobody is told, and what was sent meanwhile arrives late."""
        self._whole.clear()
        for end in list(self._ends) if reset else ():
            self._drop(end)
        try:
            yield
        finally:
            self._whole.set()

    def close(self):
        for end in [self._server, *self._ends]:
            self._drop(end)

    def _drop(self, end):
        self._ends.discard(end)
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with contextlib.suppress(OSError), self._server:
            while True:
                near, _ = self._server.accept()
                threading.Thread(target=self._join, args=[near], daemon=True).start()

    def _join(self, near):
        address = ("127.0.0.1", self._to_port)
        with near, contextlib.suppress(OSError), socket.create_connection(address) as far:
            self._ends |= {near, far}
            back = threading.Thread(target=self._carry, args=[far, near], daemon=True)
            back.start()
            self._carry(near, far)
            back.join()

    def _carry(self, source, sink):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(65_536)) and self._whole.wait():
                sink.sendall(data)
        self._whole.wait()
        self._drop(source)
        self._drop(sink)
