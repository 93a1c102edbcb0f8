"""What each address was sent last, so that one on several recipients' lists gets a text once."""

import threading
from typing import NamedTuple

# After this, a text that another recipient's attempt is still sending is sent a second time.
PATIENCE_S = 3.0


class Sending(NamedTuple):
    recipient: str
    text: str


class LastTexts:
    """The senders' threads share it. Only the last text counts, so none is skipped that is news."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._taken: dict[str, Sending] = {}
        self._under_way: dict[str, Sending] = {}

    def begin(self, address: str, sending: Sending) -> bool:
        """False if the address has this text from another recipient. Or else `end` must follow."""

        def is_anothers(texts: dict[str, Sending]) -> bool:
            last = texts.get(address, sending)
            return last.text == sending.text and last.recipient != sending.recipient

        with self._changed:
            self._changed.wait_for(lambda: not is_anothers(self._under_way), PATIENCE_S)
            if is_anothers(self._taken):
                return False
            # Even an attempt that seems to fail may arrive.
            self._taken.pop(address, None)
            self._under_way[address] = sending
            return True

    def end(self, address: str, sending: Sending, *, taken: bool) -> None:
        with self._changed:
            if taken:
                self._taken[address] = sending
            if self._under_way.get(address) is sending:
                del self._under_way[address]
            self._changed.notify_all()
