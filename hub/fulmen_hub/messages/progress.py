"""What the queue of notices and a sender's thread share during one attempt."""

from dataclasses import dataclass


@dataclass(slots=True)
class Progress:
    """A target may have several addresses, such as phone numbers, which are sent to in turn."""

    reached: frozenset[str] = frozenset()
    """A digest of each address that has the message. The sender skips these, and adds to them."""
    tried: int = 0
    """How many addresses the sender has turned to, which shows that it has not hung."""
    called_off: bool = False
    """Set by the queue when there is more urgent news. The sender then skips all that are left."""
    cut_short: bool = False
    """Set by the sender if it did skip one for that reason."""
