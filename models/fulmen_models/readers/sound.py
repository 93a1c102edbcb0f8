"""Sound files of any format that libsndfile reads."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from fulmen_core.errors import InputError
from fulmen_models.audio import Signal32

MIN_RATE_HZ = 1000
MAX_RATE_HZ = 1_000_000
_BLOCK_SAMPLES = 2**20
_LOUDEST = 2.0**32  # some programs write integer counts into floating-point files


def read_blocks(path: Path) -> Iterator[tuple[Signal32, int]]:
    """(samples, channels) and the sample rate, a piece at a time, so that any length will do."""
    try:
        # libsndfile 1.2.0 closes the descriptor of a file that it refuses, so it gets its own.
        with path.open("rb") as file, soundfile.SoundFile(os.dup(file.fileno())) as sound:
            rate_hz, done = sound.samplerate, 0
            if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
                raise InputError(
                    f"{path}: the sample rate is {rate_hz:,} Hz;"
                    f" it must be from {MIN_RATE_HZ:,} to {MAX_RATE_HZ:,}"
                )
            while len(block := sound.read(_BLOCK_SAMPLES // sound.channels, "float32", True)):
                if len(bad := np.flatnonzero(~(np.abs(block) <= _LOUDEST))):
                    at_s = (done + bad[0] // sound.channels) / rate_hz
                    raise InputError(f"{path}: at {at_s:.3f} s: a sample is {block.flat[bad[0]]}")
                done += len(block)
                yield block, rate_hz
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path}: cannot be read as sound: {error.error_string}") from error
    if not done:
        raise InputError(f"{path}: holds no samples")


def read_first_channel(path: Path) -> tuple[Signal32, int]:
    blocks = list(read_blocks(path))
    return np.concatenate([block[:, 0] for block, _ in blocks]), blocks[0][1]
