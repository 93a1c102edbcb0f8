"""`fulmen train sferic`."""

from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen_models.sferic.training import STEPS, Material, fit

app = command_app()


@app.command()
def sferic(
    waveforms: Annotated[
        Path, typer.Option(help="An .npz with one lightning pulse in each row of x.")
    ],
    noise: Annotated[
        list[Path],
        typer.Option(help="Recordings with no lightning near: .wav, .flac or .npz, or a folder."),
    ],
    out: Annotated[Path, typer.Option(help="The folder to write the model to.")],
    steps: Annotated[int, typer.Option(min=1)] = STEPS,
) -> None:
    """Fit the sferic CNN. An .npz holds the arrays x and sample_rate."""
    typer.echo(fit(Material.find(waveforms, noise), steps, out).version)
