"""The user's files that a model is trained, compared or run on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fulmen_core.errors import InputError
from fulmen_models.readers.options import DEFAULTS, ReadOptions
from fulmen_models.readers.records import Strikes
from fulmen_models.readers.strikes import read_all_strikes, read_coverage


@dataclass(frozen=True)
class ModelFiles:
    """`paths` hold the model's own input. `count` and `inputs` name columns of a table."""

    paths: Sequence[Path]
    points: Path | None = None
    strikes: Sequence[Path] = ()
    coverage: Path | None = None
    count: str | None = None
    inputs: Sequence[str] = ()
    options: ReadOptions = DEFAULTS


def covered_strikes(files: ModelFiles) -> tuple[Strikes, list[tuple[float, float]]]:
    """The strikes, and when they are complete: by default, from the first to the last."""
    strikes = read_all_strikes(files.strikes, files.options)
    if not len(strikes):
        raise InputError(f"{files.strikes[0]}: holds no strikes to learn from")
    if files.coverage:
        return strikes, read_coverage(files.coverage, files.options)
    return strikes, [(strikes.time_s[0], strikes.time_s[-1])]
