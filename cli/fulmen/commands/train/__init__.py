"""`fulmen train`."""

from fulmen.commands.common.model_group import model_group

app = model_group(__name__, "Fit a model to a site's records.", lambda entry: entry.train_command)
