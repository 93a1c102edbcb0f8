"""The `[console]` table."""

from fulmen_core.settings import Settings


class ConsoleSettings(Settings):
    enabled: bool = True
