"""`fulmen inspect`"""

import csv
import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from fulmen.api.inspection import inspect_document
from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.options import with_read_options
from fulmen_core.csv_text import as_text
from fulmen_core.errors import InputError
from fulmen_models.readers.document import Document
from fulmen_models.readers.options import ReadOptions

app = command_app()


@app.command()
@with_read_options
def inspect(
    file: Annotated[Path, typer.Argument(help="Mills, strikes, stations, weather or sound.")],
    options: ReadOptions,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print the contents as CSV.")] = False,
) -> None:
    """Show how a file is understood. What had to be assumed goes to standard error."""
    if as_json and as_csv:
        raise InputError("give --json or --csv, not both")
    document = Document.open(file)
    inspection = inspect_document(document, options)
    if as_csv:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(map(_cell, inspection.columns))
        writer.writerows(map(_cell, row) for row in inspection.rows())
    elif as_json:
        print(json.dumps({**inspection.summary(), "notes": document.notes}))
    else:
        for name, value in inspection.summary().items():
            print(f"{name:<14} {_words(value)}")


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if value != value else f"{value + 0.0:.10g}"
    return as_text(value) if isinstance(value, str) else value


def _words(value: Any) -> str:
    match value:
        case None:
            return "none"
        case dict():
            return ", ".join(f"{count} {name}" for name, count in value.items())
        case list():
            return ", ".join(map(_words, value))
    return "".join(letter if letter.isprintable() else "?" for letter in str(value))
