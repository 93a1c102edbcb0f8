"""Runs `fulmen` with its wall clock offset by the number in the file named first."""

import contextlib
import sys
import threading
import time
from pathlib import Path

from fulmen.main import main

offset_file, true_time = Path(sys.argv.pop(1)), time.time
offset_s = [float(offset_file.read_text())]


def follow():
    while True:
        time.sleep(0.2)
        with contextlib.suppress(ValueError):
            offset_s[0] = float(offset_file.read_text())


if __name__ == "__main__":
    time.time = lambda: true_time() + offset_s[0]
    threading.Thread(target=follow, daemon=True).start()
    main()
