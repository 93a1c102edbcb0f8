"""`fulmen train lightnet`."""

from fulmen.commands.train.outlook import outlook_app

app = outlook_app(
    "lightnet", "Fit LightNet to a site's WRF runs and strikes. Width 64 is the published size."
)
