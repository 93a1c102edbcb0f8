"""The settings that a running hub cannot change."""

from functools import reduce
from operator import getitem

from fulmen_core.errors import InputError
from fulmen_hub.settings.hub import HubConfig

NEED_A_RESTART: tuple[tuple[str, ...], ...] = (
    *((key,) for key in ("site", "data_dir", "database", "broker")),
    *(("console", key) for key in ("enabled", "host", "port", "cert", "key", "plain_http")),
)


def needs_restart(running: HubConfig, config: HubConfig) -> list[str]:
    """The keys that differ, of those that take effect only at a start."""
    # A dump leaves out the embedded broker's login, which only the running hub has.
    keys = {key for key, *_ in NEED_A_RESTART}
    fields = {name for name, one in HubConfig.model_fields.items() if (one.alias or name) in keys}
    old, new = (one.model_dump(include=fields, by_alias=True) for one in (running, config))
    return [
        ".".join(path)
        for path in NEED_A_RESTART
        if reduce(getitem, path, old) != reduce(getitem, path, new)
    ]


def check_change(running: HubConfig, config: HubConfig) -> None:
    if keys := needs_restart(running, config):
        raise InputError(
            f"{', '.join(keys)} cannot change while the hub runs: restart the hub to change"
            f" {'it' if len(keys) == 1 else 'them'}. Nothing was changed"
        )
