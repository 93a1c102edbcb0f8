"""Telling which parts of an answer a page already has."""

import secrets


class Changes:
    """When each part last changed. A cursor from any other `Changes` knows nothing."""

    def __init__(self) -> None:
        self._edition = secrets.token_hex(4)
        self._count = 0
        self._numbers: dict[str, int] = {}

    @property
    def cursor(self) -> str:
        return f"{self._edition}-{self._count}"

    def note(self, part: str) -> None:
        self._count += 1
        # The part moves to the end, so that the newest are found without reading the rest.
        self._numbers.pop(part, None)
        self._numbers[part] = self._count

    def since(self, cursor: str) -> list[str] | None:
        """The parts that have changed, or None if the cursor's holder needs them all."""
        edition, _, number = cursor.partition("-")
        if edition != self._edition or not number.isdecimal() or int(number) > self._count:
            return None
        seen, parts = int(number), []
        for part, changed in reversed(self._numbers.items()):
            if changed <= seen:
                break
            parts.append(part)
        return parts
