"""`fulmen models`."""

from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.model_options import (
    CoverageFile,
    OptionalPointsFile,
    OptionalStrikeFiles,
)
from fulmen.commands.common.options import with_read_options
from fulmen_core.clock import iso
from fulmen_core.errors import InputError
from fulmen_core.settings import load
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.model import read_model
from fulmen_models.readers.options import ReadOptions
from fulmen_models.store import ModelStore
from fulmen_models.trainer.challenge import challenge
from fulmen_models.trainer.files import ModelFiles

HubConfigFile = Annotated[Path, typer.Option(help="The hub's config.")]

app = command_app(no_args_is_help=True, help="Install or roll back a site's own models.")


def _store(config: Path) -> ModelStore:
    return ModelStore(load(HubConfig, config).state_dir / "models")


@app.command()
@with_read_options
def install(
    model: Annotated[Path, typer.Argument(help="The folder that fulmen train wrote.")],
    paths: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Its kind of input, from later storms.")
    ],
    *,
    config: HubConfigFile = Path("hub.toml"),
    strikes: OptionalStrikeFiles = None,
    points: OptionalPointsFile = None,
    coverage: CoverageFile = None,
    options: ReadOptions,
) -> None:
    """Install a model if it beats the current one on storms after both were trained.

    A running hub starts to use it, and sends a field model on to the stations.
    """
    store = _store(config)
    files = ModelFiles(paths, points, strikes or [], coverage, options=options)
    rival, compared = challenge(model, store, files)
    version = read_model(model)[0].version
    typer.echo(compared.table(version, rival))
    if not compared.wins:
        raise InputError(f"{model}: not installed, as it does not beat {rival} beyond chance")
    typer.echo(f"installed {version} as {store.install(model)}")


@app.command()
def roll_back(
    task: Annotated[str, typer.Argument(help="As fulmen models list names it.")],
    config: HubConfigFile = Path("hub.toml"),
) -> None:
    """Remove the newest version of a model, and go back to the one before it."""
    store = _store(config)
    store.roll_back(task)
    current = store.current(task)
    typer.echo(
        f"back on {read_model(current)[0].version}"
        if current
        else f"no {task} model is installed now"
    )


@app.command("list")
def list_models(config: HubConfigFile = Path("hub.toml")) -> None:
    """Print the installed models, oldest first."""
    store = _store(config)
    for task in sorted(path.name for path in store.folder.glob("[a-z]*")):
        for folder in store.versions(task):
            manifest, _ = read_model(folder)
            until = (
                f", trained until {iso(until_s)}" if (until_s := manifest.trained_until_s) else ""
            )
            state = "in use" if folder == store.current(task) else "kept"
            typer.echo(f"{task}  {manifest.version}  {state}{until}")
