"""`fulmen predict anomaly`."""

from fulmen.commands.common.lazy import command_app
from fulmen.commands.common.mill_scores import MillFiles, print_by_time, read_logs
from fulmen.commands.common.model_options import (
    ModelFolder,
)
from fulmen.commands.common.options import with_read_options
from fulmen.commands.common.progress import counted
from fulmen_models.anomaly.features import HISTORY
from fulmen_models.anomaly.prediction import AnomalyScorer
from fulmen_models.readers.options import ReadOptions
from fulmen_models.signals.mill_logs import mill_histories

app = command_app()


@app.command()
@with_read_options
def anomaly(
    files: MillFiles,
    options: ReadOptions,
    model: ModelFolder = None,
) -> None:
    """Print time,station,score,alpha,beta each minute. The score is 0 in fair weather."""
    rows = []
    for mill in counted(read_logs(files, options), "Mill"):
        scorer = AnomalyScorer(model)
        departures = scorer.add(*mill_histories(mill, scorer.period_s, HISTORY + 1))
        rows += [(at.time_s, mill.station, [at.score, at.alpha, at.beta]) for at in departures]
    print_by_time(["score", "alpha", "beta"], rows)
