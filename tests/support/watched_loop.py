"""`fulmen edge` or `fulmen siren`, printing each file that the loop's thread touches in a step."""

import sys
import threading

from fulmen.main import main
from fulmen_edge.runtime.service import EdgeService
from fulmen_edge.siren.service import Siren

_DISK_EVENTS = ("open", "import", "os.", "shutil.", "sqlite3.", "pathlib.", "glob.")
_thread = threading.local()


def _watched(step):
    def watched(self):
        _thread.stepping = True
        try:
            step(self)
        finally:
            _thread.stepping = False

    return watched


def _audit(event, arguments):
    if getattr(_thread, "stepping", False) and event.startswith(_DISK_EVENTS):
        print(event, arguments[0], flush=True)


if __name__ == "__main__":
    for service in (EdgeService, Siren):
        service._step = _watched(service._step)
    sys.addaudithook(_audit)
    main()
