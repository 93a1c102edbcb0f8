"""`fulmen predict`."""

from fulmen.commands.common.lazy import lazy_group
from fulmen_models.registry import methods

app = lazy_group(
    __name__,
    "Run a model on files.",
    {
        "field": "Chance of a stroke near each mill in the next 15 minutes.",
        "anomaly": "How far a mill's log departs from its fair weather.",
        "thunder": "Chance of thunder in each window of sound files.",
        "lightning": "Chance of lightning near points in the next 30 and 60 minutes.",
    },
    methods(),
)
