"""The files of a site that the first start sets up."""

import contextlib
import socket
import tomllib
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from fulmen_core.errors import InputError
from fulmen_core.geometry import Place
from fulmen_core.link import Broker
from fulmen_core.settings import Latitude, Longitude, Name
from fulmen_hub.console.access import RequestBody
from fulmen_hub.editing.edits import Draft, Edit, edited
from fulmen_hub.editing.keys import with_keys_of
from fulmen_hub.editing.layout import rewritten
from fulmen_hub.editing.opening import open_for_a_command
from fulmen_hub.editing.problems import Invalid, Problem, checked
from fulmen_hub.editing.settings_file import key_folder_of
from fulmen_hub.editing.tables import Table, normalised
from fulmen_hub.settings.changes import NEED_A_RESTART
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.setup.certificate import check_own_name
from fulmen_hub.setup.files import write_private
from fulmen_hub.setup.new_site import PLAIN_PORT, NewSite, refuse_existing

_OWN = tuple(path for path in NEED_A_RESTART if path[0] in ("database", "console"))


@dataclass(frozen=True)
class Machine:
    """What the command line says. `keys` are the `database` and `[console]` of the new config."""

    path: Path
    keys: Table
    broker_port: int | None


class Answers(RequestBody):
    """`edits` are made on the settings that `fulmen init` writes for the position."""

    site: Name
    lat: Latitude
    lon: Longitude
    edits: list[Edit] = Field(max_length=100)
    host: str | None = Field(None, description="The hub's name on the network. Sets up Mosquitto.")


def checked_config(machine: Machine, answers: Answers) -> HubConfig:
    if answers.host:
        try:
            check_own_name(answers.host)
        except InputError as error:
            raise Invalid([Problem(("host",), str(error))]) from None
    _, draft = _edited(machine, answers, _new_site(answers).hub_text([Broker()]))
    return checked(draft.table, machine.path.parent, draft.edited)


def write_site(machine: Machine, answers: Answers, by: str) -> HubConfig:
    checked_config(machine, answers)
    folder, site = machine.path.parent, _new_site(answers)

    def write_config(broker: Broker) -> None:
        text = site.hub_text([broker])
        table, draft = _edited(machine, answers, text)
        draft.write_key_files(folder)
        write_private(machine.path, rewritten(text, table, draft.table))

    refuse_existing([machine.path])
    if answers.host:
        with site.logged_in(folder, answers.host, machine.broker_port) as (broker, _):
            write_config(broker)
    else:
        write_config(Broker(port=machine.broker_port or _free_broker_port()))
    return open_for_a_command(machine.path, by).config


def _new_site(answers: Answers) -> NewSite:
    return NewSite(answers.site, Place(answers.lat, answers.lon))


def _edited(machine: Machine, answers: Answers, text: str) -> tuple[Table, Draft]:
    table, folder = normalised(tomllib.loads(text)), machine.path.parent
    key_folder = key_folder_of(folder / "data" / "sites" / answers.site, folder)
    return table, edited(with_keys_of(machine.keys, table, _OWN), answers.edits, key_folder, {})


def _free_broker_port() -> int:
    """A distribution's own Mosquitto often has the usual port."""
    for port in range(PLAIN_PORT, PLAIN_PORT + 100):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    return PLAIN_PORT
