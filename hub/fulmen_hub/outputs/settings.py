"""The `[outputs]` table."""

from fulmen_core.settings import Settings


class OutputSettings(Settings):
    enabled: bool = True
