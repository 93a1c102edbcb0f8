"""The `[public]` table."""

from typing import Self

from pydantic import (
    Field,
    HttpUrl,
    IPvAnyAddress,
    ValidationError,
    field_validator,
    model_validator,
)

from fulmen_core.link import is_loopback
from fulmen_core.settings import ConfigPath, Settings

PATH = "/public"
OF_THE_SERVER = ("host", "port", "cert", "key", "proxy")


class PublicSettings(Settings):
    """`address` is where phones find the page. With `port`, a process of its own serves it too."""

    address: str | None = Field(default=None, max_length=200)
    subscriptions: int = Field(default=5000, ge=0, le=20_000)
    host: str = Field(default="127.0.0.1", min_length=1)
    port: int | None = Field(default=None, ge=1, le=65535)
    cert: ConfigPath | None = None
    key: ConfigPath | None = None
    proxy: IPvAnyAddress | None = None

    @field_validator("address")
    @classmethod
    def _opens_on_a_phone(cls, text: str | None) -> str | None:
        if text is None:
            return None
        try:
            url = HttpUrl(text)
        except ValidationError:
            raise ValueError("must be like https://lightning.example.org/public") from None
        host = (url.host or "").strip("[].")
        if is_loopback(host) or host in ("0.0.0.0", "::") or host.endswith(".localhost"):
            raise ValueError("a phone cannot open this: give the address that the public will use")
        if url.username or url.password or "?" in text or "#" in text:
            raise ValueError("must have no login, ? or #")
        folder = (url.path or "").rstrip("/").removesuffix(PATH)
        return f"{str(url).removesuffix(url.path or '')}{folder}{PATH}"

    @model_validator(mode="after")
    def _whole_server(self) -> Self:
        if (self.cert is None) != (self.key is None):
            raise ValueError("give both cert and key, or neither")
        if self.port is None and (given := self.model_fields_set & set(OF_THE_SERVER) - {"port"}):
            raise ValueError(f"give a port too, or {min(given)} has no effect")
        return self

    @property
    def pushes(self) -> bool:
        """Browsers take Web Push only from HTTPS, and push services ask whose messages they are."""
        return bool(self.address and self.address.startswith("https://"))
