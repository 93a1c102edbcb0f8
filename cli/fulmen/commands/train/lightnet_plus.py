"""`fulmen train lightnet-plus`."""

from fulmen.commands.train.outlook import outlook_app

app = outlook_app("lightnet-plus", "Fit LightNet+ to a site's WRF runs and strikes.")
