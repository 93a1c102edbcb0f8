"""Sound clips kept as evidence, in a folder that never outgrows its limit."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

MAX_CLIP_BYTES = 200_000
DEFAULT_MEGABYTES = 50.0
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,200}\.ogg")
_DISK_BLOCK_BYTES = 4096
# FAT has the coarsest file times, in steps of two seconds.
_FILE_TIME_NS = 2_000_000_000


@dataclass(frozen=True)
class ClipFolder:
    path: Path
    megabytes: float = DEFAULT_MEGABYTES

    def keep(self, name: str, content: bytes) -> None:
        """Saves a clip, and deletes the oldest to make room.

        Raises ValueError if the name or the size is not that of a clip.
        """
        if not _NAME.fullmatch(name) or len(content) > MAX_CLIP_BYTES:
            raise ValueError(f"a clip needs a plain .ogg name and {MAX_CLIP_BYTES:,} bytes at most")
        self.path.mkdir(parents=True, exist_ok=True)
        room = self.megabytes * 1e6 - len(content)
        kept = [(clip.stat(), clip) for clip in self.path.glob("*.ogg")]
        for status, clip in sorted(kept, key=lambda k: (k[0].st_mtime_ns, k[1]), reverse=True):
            room -= max(status.st_size, _DISK_BLOCK_BYTES)
            if room < 0:
                clip.unlink()
        path = self.path / name
        path.write_bytes(content)
        # File times must keep the order of writing, even if the clock has been set back.
        newest_ns = max((status.st_mtime_ns for status, _ in kept), default=0)
        if path.stat().st_mtime_ns < newest_ns:
            os.utime(path, ns=(newest_ns + _FILE_TIME_NS,) * 2)
