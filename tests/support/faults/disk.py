"""A disk that can be filled."""

import contextlib
import resource
import subprocess
import tempfile
from pathlib import Path

import psutil


class Disk:
    """A small tmpfs where the test may mount one. Elsewhere its user's writes are refused."""

    def __init__(self, megabytes):
        self._folder = tempfile.TemporaryDirectory(prefix="fulmen-disk-")
        self.path = Path(self._folder.name)
        self.path.chmod(0o777)
        mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", self.path]
        self.mounted = subprocess.call(mount, stderr=subprocess.DEVNULL) == 0

    @contextlib.contextmanager
    def full(self, user):
        filler = self.path / "filler"
        if self.mounted:
            with contextlib.suppress(OSError), filler.open("wb", buffering=0) as file:
                for size in (2**20, 512):
                    with contextlib.suppress(OSError):
                        while file.write(bytes(size)):
                            pass
        else:
            _limit(user, 0)
        try:
            yield
        finally:
            filler.unlink() if self.mounted else _limit(user, resource.RLIM_INFINITY)

    def close(self):
        if self.mounted:
            subprocess.run(["umount", "--lazy", self.path], check=True)
        self._folder.cleanup()


def _limit(server, size):
    with contextlib.suppress(psutil.NoSuchProcess):
        top = psutil.Process(server.process.pid)
        for process in [top, *top.children(recursive=True)]:
            process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
