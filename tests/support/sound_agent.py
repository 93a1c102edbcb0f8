"""`fulmen edge` with standard input for its sound card: float32, two channels.

At its end it prints the modules that it loaded.
"""

import atexit
import os
import sys
import types

import numpy as np

from fulmen.main import main


class PipedCard:
    read_available = 0

    def __init__(self, **settings):
        self._pipe = os.fdopen(0, "rb", closefd=False)

    def __enter__(self):
        return self

    def __exit__(self, *raised):
        pass

    def read(self, count):
        return np.frombuffer(self._pipe.read(8 * count), np.float32).reshape(count, 2), False


if __name__ == "__main__":
    sys.modules["sounddevice"] = types.SimpleNamespace(InputStream=PipedCard)
    atexit.register(lambda: print(*sys.modules))
    sys.argv[1:] = ["edge"]
    main()
