"""`fulmen check`."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from fulmen.admin.checks.edge import EdgeCheck
from fulmen.admin.checks.hub import check_hub, check_pair, is_stopped
from fulmen.admin.checks.siren import check_siren
from fulmen.admin.checks.verdicts import Verdict, fail, ok
from fulmen.commands.common.lazy import command_app
from fulmen.emulation.edge_config import load_edge
from fulmen_core.errors import InputError
from fulmen_core.settings import load, read_toml
from fulmen_edge.config import EdgeConfig
from fulmen_edge.siren.config import SirenConfig
from fulmen_hub.settings.hub import HubConfig

app = command_app()

AnyConfig = HubConfig | EdgeConfig | SirenConfig
_USUAL = (Path("hub.toml"), Path("edge.toml"), Path("siren.toml"))


@app.command()
def check(
    configs: Annotated[list[Path] | None, typer.Argument(metavar="[CONFIG]...")] = None,
    relays: Annotated[
        bool, typer.Option("--relays", help="Energise each relay, which signals safe, for 2 s.")
    ] = False,
    send_test: Annotated[
        bool, typer.Option("--send-test", help="Send a test message to each recipient and webhook.")
    ] = False,
) -> None:
    """Test each CONFIG, with its sensors and links. Exits with 1 on a FAIL.

    By default it tests whichever of hub.toml, edge.toml and siren.toml are in this folder. A
    running agent is not disturbed: its own health report is shown.
    """
    paths = configs or [path for path in _USUAL if path.exists()]
    if not paths:
        raise InputError("no hub.toml or edge.toml here: name a config, or run fulmen init")
    loaded = [(path, _load(path)) for path in paths]
    hubs = [config for _, config in loaded if isinstance(config, HubConfig)]
    failures = 0
    # The agent and the readers would log faults that are already printed as verdicts.
    logging.disable(logging.WARNING)
    try:
        for path, config in loaded:
            print(path)
            for grade, subject, text in _verdicts(config, path, hubs, relays, send_test):
                words = "".join(c if c.isprintable() else " " for c in f"{subject}: {text}")
                print(f"  {grade:<4}  {words}", flush=True)
                failures += grade == "FAIL"
    finally:
        logging.disable(logging.NOTSET)
    if failures:
        raise InputError(f"{failures} of the checks failed")


def _load(path: Path) -> AnyConfig:
    """Loads a config as the kind whose keys it fits best.

    `station` is a list in a hub's config, and a name in a station's.
    """
    table = read_toml(path)

    def fit(kind: type[AnyConfig]) -> int:
        return sum((field.alias or name) in table for name, field in kind.model_fields.items())

    kinds: list[type[AnyConfig]] = [HubConfig, EdgeConfig, SirenConfig]
    kind = max(kinds, key=fit)
    if kind is EdgeConfig or isinstance(table.get("station"), str):
        return load_edge(path)
    return load(SirenConfig, path) if kind is SirenConfig else load(HubConfig, path)


def _verdicts(
    config: AnyConfig, path: Path, hubs: Sequence[HubConfig], relays: bool, send_test: bool
) -> Iterator[Verdict]:
    if isinstance(config, HubConfig):
        yield ok("config", f"the hub of {config.site}")
        yield from check_hub(config, path, send_test)
        return
    if isinstance(config, SirenConfig):
        yield ok("config", f"siren {config.name} of {config.site}")
        yield from check_siren(config, path)
        return
    yield ok("config", f"station {config.station} of {config.site}")
    own = next((hub for hub in hubs if hub.site == config.site), None)
    if own:
        yield from check_pair(own, config)
    elif hubs:
        yield fail("site", f"none of these hubs is for {config.site}")
    addresses = [broker.where for broker in config.brokers]
    stopped = any([own.where] == addresses and is_stopped(own) for h in hubs for own in h.brokers)
    yield from EdgeCheck(config, path, relays, stopped).run()
