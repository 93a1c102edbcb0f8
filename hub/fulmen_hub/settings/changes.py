"""The settings that a running hub cannot change."""

from fulmen_core.errors import InputError
from fulmen_hub.settings.hub import HubConfig

_CONSOLE_ADDRESS = ("enabled", "host", "port", "cert", "key")


def needs_restart(running: HubConfig, config: HubConfig) -> list[str]:
    """The keys that differ, of those that take effect only at a start."""
    keys = [
        k for k in ("site", "data_dir", "database") if getattr(running, k) != getattr(config, k)
    ]
    # A dump leaves out the embedded broker's login, which only the running hub has.
    keys += ["broker"] * (running.broker.model_dump() != config.broker.model_dump())
    return keys + [
        f"console.{key}"
        for key in _CONSOLE_ADDRESS
        if getattr(running.console, key) != getattr(config.console, key)
    ]


def check_change(running: HubConfig, config: HubConfig) -> None:
    if keys := needs_restart(running, config):
        raise InputError(
            f"{', '.join(keys)} cannot change while the hub runs: restart the hub to change"
            f" {'it' if len(keys) == 1 else 'them'}. Nothing was changed"
        )
