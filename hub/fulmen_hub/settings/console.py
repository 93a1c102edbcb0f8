"""The `[console]` table."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from fulmen_core.link import is_loopback
from fulmen_core.settings import ConfigPath, Settings
from fulmen_hub.settings.tiles import TILE_PROVIDERS


class ConsoleSettings(Settings):
    """`map` names built-in tiles. `tiles` is a URL such as https://example.org/{z}/{x}/{y}.png."""

    enabled: bool = True
    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=8080, ge=1, le=65535)
    cert: ConfigPath | None = None
    key: ConfigPath | None = None
    plain_http: bool = False
    map: str | None = None
    tiles: str | None = Field(default=None, pattern=r"^https?://[A-Za-z0-9.-]+(:\d+)?/\S*\{z\}\S*$")
    tiles_credit: str = Field(default="", max_length=200)

    @field_validator("map")
    @classmethod
    def _built_in(cls, name: str | None) -> str | None:
        if name is not None and name not in TILE_PROVIDERS:
            raise ValueError(f"must be one of {', '.join(TILE_PROVIDERS)}")
        return name

    @model_validator(mode="after")
    def _one_map(self) -> Self:
        if self.map and self.tiles:
            raise ValueError("give map or tiles, not both")
        return self

    @model_validator(mode="after")
    def _passwords_stay_private(self) -> Self:
        if (self.cert is None) != (self.key is None):
            raise ValueError("give both cert and key, or neither")
        if not (is_loopback(self.host) or self.cert or self.plain_http):
            raise ValueError(
                "passwords would cross the network unencrypted: give cert and key,"
                " or set plain_http = true behind a proxy that adds TLS"
            )
        return self

    @property
    def address(self) -> str:
        """Where a browser on the hub's own machine finds the console."""
        host = "localhost" if self.host in ("0.0.0.0", "::") else self.host
        host = f"[{host}]" if ":" in host else host
        return f"{'https' if self.cert else 'http'}://{host}:{self.port}"
