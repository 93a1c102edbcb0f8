"""`fulmen train thunder`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from fulmen.commands.common.lazy import command_app
from fulmen_core.errors import InputError
from fulmen_models.readers.clips import read_clips
from fulmen_models.thunder.scenes import prepare
from fulmen_models.thunder.training import STEPS, fit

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
    clips = read_clips(folder)
    if not (any(clip.is_thunder for clip in clips) and any(clip.is_rain for clip in clips)):
        raise InputError(f"{folder}: needs clips labelled lightning, and others of category rain")
    out.mkdir(parents=True, exist_ok=True)
    typer.echo(f"Preparing {len(clips):,} clips", err=True)
    rng = np.random.default_rng(0)
    typer.echo(fit([prepare(clip, rng) for clip in clips], steps, out).version)
