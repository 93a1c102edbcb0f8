"""`fulmen predict field`."""

from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.mill_scores import MillFiles, print_by_time, read_logs
from fulmen.commands.common.model_options import (
    ModelFolder,
)
from fulmen.commands.common.options import with_read_options
from fulmen.commands.common.progress import counted
from fulmen_models.field.cases import minute_histories
from fulmen_models.field.prediction import FieldForecaster
from fulmen_models.readers.options import ReadOptions

app = command_app()


@app.command()
@with_read_options
def field(
    files: MillFiles,
    options: ReadOptions,
    model: ModelFolder = None,
) -> None:
    """Print the chance of a stroke within 5 nmi in the next 15 minutes: time,station,probability.

    The time is when the chance is known. A minute without readings has no row.
    """
    forecaster = FieldForecaster(model)
    rows = []
    for mill in counted(read_logs(files, options), "Mill"):
        time_s, histories = minute_histories(mill)
        chances = forecaster.probability(histories)
        rows += [(at_s, mill.station, [p]) for at_s, p in zip(time_s, chances, strict=True)]
    print_by_time(["probability"], rows)
