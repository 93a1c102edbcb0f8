"""`fulmen init`."""

import logging
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.setup_options import Mill, Position, RelayPin, parse_position
from fulmen_core.errors import InputError
from fulmen_core.rules.policy import PRESETS
from fulmen_core.settings import load, validate
from fulmen_core.topics import check_name
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.settings.outputs import Recipient
from fulmen_hub.setup.free_feeds import FeedWishes, limits
from fulmen_hub.setup.locality import locality_of
from fulmen_hub.setup.new_site import NewSite

log = logging.getLogger(__name__)
app = command_app()


@app.command()
def init(
    folder: Annotated[Path, typer.Argument()] = Path(),
    site: Annotated[
        str, typer.Option(metavar="NAME", help="The site's name in MQTT topics.")
    ] = "site",
    position: Position = None,
    preset: Annotated[
        str,
        typer.Option(metavar="NAME", help=f"Its zones' rules: {', '.join(PRESETS)}."),
    ] = "default",
    free_feeds: Annotated[
        bool,
        typer.Option(
            "--free-feeds", help="Take the lightning, radar and forecasts that are free there."
        ),
    ] = False,
    open_meteo: Annotated[
        bool,
        typer.Option(
            "--open-meteo",
            help="Take the day ahead from Open-Meteo, which is free only for non-commercial use.",
        ),
    ] = False,
    accept_late_warnings: Annotated[
        bool,
        typer.Option(
            "--accept-late-warnings",
            help="Let the Lightning Imager give an all-clear alone, though it reports a flash"
            " over ten minutes after it fell.",
        ),
    ] = False,
    glm: Annotated[
        bool, typer.Option("--glm", help="Take lightning from GOES satellites, in the Americas.")
    ] = False,
    notify: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="Who is told of warnings, and when Fulmen is blind: an Apprise URL. On a terminal"
            " it is asked for.",
        ),
    ] = None,
    mill: Mill = None,
    relay: RelayPin = None,
    host: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="This machine's name on the network. Sets up Mosquitto. Give it again for a second"
            " broker, on the machine of that name.",
        ),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(
            min=1, max=65535, help="The broker's port. Default: 1883, or 8883 with --host."
        ),
    ] = None,
    share_broker: Annotated[
        Path | None, typer.Option(metavar="HUB.TOML", help="Use this other site's Mosquitto.")
    ] = None,
) -> None:
    """Write commented configuration for a new site into FOLDER. Nothing is ever overwritten.

    With no options it is a trial on this machine, with a simulated mill and no position. The
    time zone and the unit of distance follow from the position. It uses no network.
    """
    shared = load(HubConfig, share_broker) if share_broker else None
    if shared and (host or port):
        raise InputError("--share-broker uses the other site's host and port: give neither")
    networked = bool(host or shared)
    if (free_feeds or open_meteo or glm or networked) and not position:
        raise InputError("give the site's --position LAT,LON")
    if glm and free_feeds:
        raise InputError("--free-feeds takes GOES where it sees, so leave --glm out")
    if accept_late_warnings and not free_feeds:
        raise InputError("--accept-late-warnings goes with --free-feeds")
    if networked and (mill or relay is not None):
        raise InputError("on a network, give --mill and --relay to fulmen enrol, for each station")
    place = parse_position(position) if position else None
    wishes = FeedWishes(free_feeds, open_meteo, accept_late_warnings)
    has_mills = bool(mill or networked)
    new = NewSite(check_name(site), place, preset, glm, mill, relay, wishes, has_mills)
    if notify:
        _check_url(notify)
    elif notify is None and place and sys.stdin.isatty() and sys.stdout.isatty():
        notify = _ask_who_is_told()
    new = replace(new, notify=notify)
    steps = "fulmen enrol NAME --position LAT,LON for each station, then fulmen hub"
    if shared:
        written = new.sharing_brokers(folder, shared)
    elif host:
        written = new.on_a_network(folder, host, port)
    else:
        written = new.on_one_machine(folder, port)
        agent = " and fulmen edge" if folder / "edge.toml" in written else ""
        steps = f"fulmen check, then fulmen hub{agent}"
    print(*written, sep="\n")
    _explain(new)
    log.info("Next, in %s: %s", folder.absolute(), steps)


def _check_url(url: str) -> None:
    validate(Recipient, {"name": "admin", "url": url}, "--notify")


def _ask_who_is_told() -> str:
    print(
        "Who is to be told when Fulmen is blind, as when a feed or a mill fails?\n"
        "Give an Apprise URL, such as mailtos://user:password@example.org: see docs/messages.md."
    )
    while url := typer.prompt("URL, or Enter for nobody", "", show_default=False).strip():
        try:
            _check_url(url)
            break
        except InputError as error:
            print(str(error).removeprefix("--notify: url: "))
    return str(url)


def _explain(new: NewSite) -> None:
    if not new.place:
        log.info("The site has no position. hub.toml says how to give it one.")
        return
    locality = locality_of(new.place)
    log.info("Time zone: %s. Distances: %s.", locality.time_zone, locality.distance_unit)
    if not locality.country:
        log.warning("This position is at sea. Latitude comes first; south and west are negative.")
    for feed in new.feeds:
        log.info(feed.summary)
    for limit in limits(new.feeds, has_mills=new.has_mills) if new.wishes.free else ():
        log.warning(limit)
    if not new.notify:
        log.warning("Nobody is told when Fulmen is blind. Add a recipient who gets faults.")
