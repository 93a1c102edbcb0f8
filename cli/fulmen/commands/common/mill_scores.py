"""What the commands that run a model along mill logs share."""

import csv
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.progress import counted
from fulmen_core.clock import iso
from fulmen_core.csv_text import as_text
from fulmen_core.errors import InputError
from fulmen_models.readers.kinds import expand
from fulmen_models.readers.mills import read_all_mills
from fulmen_models.readers.options import ReadOptions
from fulmen_models.readers.records import MillSeries

MillFiles = Annotated[list[Path], typer.Argument(metavar="FILE...", help="Mill logs or folders.")]


def read_logs(paths: list[Path], options: ReadOptions) -> list[MillSeries]:
    mills = read_all_mills(counted(expand(paths, "mills", options), "Reading file"), options)
    if not mills:
        raise InputError(f"{paths[0]}: holds no mill readings")
    return mills


def print_by_time(names: Sequence[str], rows: Iterable[tuple[float, str, Sequence[float]]]) -> None:
    """Each row is a time, a station and a value for each of `names`."""
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["time", "station", *names])
    for time_s, station, values in sorted(rows, key=lambda row: row[0]):
        table.writerow([iso(time_s), as_text(station), *(f"{value:.6f}" for value in values)])
