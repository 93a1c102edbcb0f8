"""The command that trains any of the networks for hours 1 to 6."""

from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.options import with_read_options
from fulmen.commands.train import gridded
from fulmen_core.errors import InputError
from fulmen_models.gridded.scene import Scene, grid_around
from fulmen_models.gridded.schedule import HOUR_S, issue_times
from fulmen_models.outlook.features import HORIZONS_S, PAST_HOURS, has_run
from fulmen_models.outlook.training import outlook_example, train_outlook
from fulmen_models.readers.options import ReadOptions
from fulmen_models.readers.places import read_places
from fulmen_models.readers.recordings import frames_of, on_grid
from fulmen_models.registry import outlook_networks


def outlook_app(task: str, summary: str) -> typer.Typer:
    app = command_app()

    @app.command(help=summary)
    @with_read_options
    def train(
        *,
        wrf: Annotated[list[Path], typer.Option(help="wrfout files or folders.")],
        strikes: gridded.StrikeFiles,
        points: gridded.Points,
        out: gridded.Out,
        weather: Annotated[
            list[Path] | None, typer.Option(help="Weather stations' reports, for HSTN.")
        ] = None,
        coverage: gridded.Coverage = None,
        steps: gridded.Steps = 2000,
        width: gridded.Width = 8,
        device: gridded.Device = "auto",
        options: ReadOptions,
    ) -> None:
        if bool(weather) != ("stations" in outlook_networks()[task].inputs):
            raise InputError("--weather is needed by hstn, and read by no other network")
        grid = grid_around(list(read_places(points, options).values()))
        record, covered = gridded.strike_record(strikes, coverage, options)
        frames = {
            "wrf": on_grid(frames_of("wrf", wrf, options), grid),
            "weather": on_grid(frames_of("weather", weather or [], options), grid),
        }
        issue_s = issue_times(covered, HOUR_S, PAST_HOURS * HOUR_S, HORIZONS_S[-1])
        scenes = [
            scene for now_s in issue_s if has_run(scene := Scene(grid, now_s, record, frames))
        ]
        examples = [outlook_example(scene, task) for scene in scenes]
        if not any(example[-1].any() for example in examples):
            raise InputError(
                f"{wrf[0]}: needs WRF frames for six hours in which lightning struck near the"
                " points, and strikes for the three hours before"
            )
        with gridded.resumable(out, steps, device, rate=3e-3) as schedule:
            train_outlook(task, examples, width, schedule, out, scenes[-1].now_s + HORIZONS_S[-1])

    return app
