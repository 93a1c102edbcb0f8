"""The options and the last message that the training commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from fulmen_models.trainer.loop import Schedule, rank, resumable

Out = Annotated[Path, typer.Option(help="The model's folder. A stopped run resumes from it.")]
Steps = Annotated[int, typer.Option(min=1, help="Training steps.")]
Width = Annotated[int, typer.Option(min=4, max=256, help="Channels of the hidden state.")]
Device = Annotated[str, typer.Option(metavar="auto|cpu|cuda")]


@contextmanager
def training(out: Path, steps: int, device: str, rate: float = 6e-3) -> Iterator[Schedule]:
    with resumable(Schedule(steps=steps, learning_rate=rate, device=device), out) as schedule:
        yield schedule
    if not rank():
        typer.echo(f"wrote {out}", err=True)
