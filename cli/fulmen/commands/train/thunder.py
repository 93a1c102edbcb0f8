"""`fulmen train thunder`."""

from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen_models.thunder.training import STEPS, read_training_clips, train_thunder

app = command_app()


@app.command()
def thunder(
    folder: Annotated[
        Path, typer.Argument(help="Clips, with a manifest.csv of file,label,category,author.")
    ],
    out: Annotated[Path, typer.Option(help="The folder to write the model to.")],
    steps: Annotated[int, typer.Option(min=1)] = STEPS,
) -> None:
    """Fit the thunder CNN. Labels are quiet, unknown and lightning."""
    clips = read_training_clips(folder)
    typer.echo(f"Preparing {len(clips):,} clips", err=True)
    typer.echo(train_thunder(clips, steps, out).version)
