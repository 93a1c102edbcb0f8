"""What the commands that train gridded networks share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from fulmen_core.errors import InputError
from fulmen_models.readers.options import ReadOptions
from fulmen_models.readers.records import Strikes
from fulmen_models.readers.strikes import read_all_strikes, read_coverage
from fulmen_models.trainer import loop as trainer

StrikeFiles = Annotated[list[Path], typer.Option("--strikes", help="Strike files or folders.")]
Coverage = Annotated[
    Path | None, typer.Option(help="CSV start,end: when the strikes are complete. Default: always.")
]
Points = Annotated[Path, typer.Option(help="CSV point,lat,lon. The grid is laid around them.")]
Out = Annotated[Path, typer.Option(help="The model's folder. A stopped run resumes from it.")]
Steps = Annotated[int, typer.Option(min=1, help="Training steps.")]
Width = Annotated[int, typer.Option(min=4, max=256, help="Channels of the hidden state.")]
Device = Annotated[str, typer.Option(metavar="auto|cpu|cuda")]


def strike_record(
    paths: list[Path], coverage: Path | None, options: ReadOptions
) -> tuple[Strikes, list[tuple[float, float]]]:
    strikes = read_all_strikes(paths, options)
    if not len(strikes):
        raise InputError(f"{paths[0]}: holds no strikes to learn from")
    throughout = [(strikes.time_s[0], strikes.time_s[-1])]
    return strikes, read_coverage(coverage, options) if coverage else throughout


@contextmanager
def resumable(out: Path, steps: int, device: str, rate: float = 6e-3) -> Iterator[trainer.Schedule]:
    """The checkpoint goes once the model is written, so that the next run starts afresh."""
    checkpoint = out / "checkpoint.safetensors"
    yield trainer.Schedule(steps=steps, learning_rate=rate, device=device, checkpoint=checkpoint)
    if not trainer.rank():
        checkpoint.unlink(missing_ok=True)
        typer.echo(f"wrote {out}", err=True)
