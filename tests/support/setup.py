"""The setting-up commands, run in this process, and a site that they have put on a network."""

import contextlib
import io
import shlex

from fulmen.main import app
from fulmen_core.errors import InputError
from support.servers import Mosquitto, free_port

POSITION = "28.5,-80.6"


def fulmen(line):
    """Standard output, and after it any refusal."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            app(shlex.split(line), standalone_mode=False)
        except InputError as error:
            print(f"fulmen: {error}")
    return output.getvalue()


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@contextlib.contextmanager
def networked_site(folder):
    """The site `cape` in the working directory, with stations a and b, and its broker running."""
    port = free_port()
    with contextlib.chdir(folder):
        fulmen(f"init --site cape --position {POSITION} --host 127.0.0.1 --port {port}")
        for name in "ab":
            fulmen(f"enrol {name} --position {POSITION} --mill {folder}/mill-{name} --relay 17")
        with Mosquitto(folder, folder / "broker" / "mosquitto.conf", port) as broker:
            yield broker
