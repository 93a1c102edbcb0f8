"""A checkpoint as the text of a note.

It is written every second, so a large site's is compressed to spare the disk.
"""

import base64
import zlib

from fulmen_hub.messages.checkpoint import Checkpoint

# The name under which it is stored in the `notes` table.
CHECKPOINT = "snapshot"
_LONGEST_PLAIN = 100_000
_COMPRESSED = "zlib:"


def to_text(checkpoint: Checkpoint) -> str:
    text = checkpoint.model_dump_json()
    if len(text) <= _LONGEST_PLAIN:
        return text
    return _COMPRESSED + base64.b64encode(zlib.compress(text.encode(), 1)).decode()


def from_text(text: str) -> Checkpoint:
    try:
        if not text.startswith(_COMPRESSED):
            return Checkpoint.model_validate_json(text)
        packed = base64.b64decode(text.removeprefix(_COMPRESSED))
        return Checkpoint.model_validate_json(zlib.decompress(packed))
    except (ValueError, zlib.error):
        return Checkpoint(forgotten="the hub's saved state cannot be read")
