"""`fulmen train sferic`."""

from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen_core.errors import InputError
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
    files = [file for path in noise for file in _recordings(path) if not file.samefile(waveforms)]
    if not files:
        raise InputError(f"{noise[0]}: no .wav, .flac or .npz recording of noise")
    material = Material.read(waveforms, files)
    out.mkdir(parents=True, exist_ok=True)
    typer.echo(fit(material, steps, out).version)


def _recordings(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(
        file for file in path.iterdir() if file.suffix.lower() in (".wav", ".flac", ".npz")
    )
