"""`fulmen train`."""

from fulmen.commands.common.lazy import lazy_group
from fulmen_models.registry import methods

app = lazy_group(
    __name__,
    "Fit a model to a site's records.",
    {
        "field": "The field LSTM, from mill logs and strikes.",
        "anomaly": "The anomaly LSTM, from one mill's fair weather.",
        "thunder": "The thunder CNN, from labelled sound clips.",
        "sferic": "The sferic CNN, from waveforms and noise.",
        "nowcast": "The lightning nowcaster, from strikes and satellite frames.",
        "echo": "The radar-echo ConvLSTM, from radar sequences.",
        "lightnet": "LightNet, for hours 1 to 6.",
        "hstn": "HSTN, for hours 1 to 6, with station weather.",
        "lightnet-plus": "LightNet+, for hours 1 to 6.",
    },
    methods(),
)
