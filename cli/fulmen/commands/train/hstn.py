"""`fulmen train hstn`."""

from fulmen.commands.train.outlook import outlook_app

app = outlook_app("hstn", "Fit HSTN to a site's WRF runs, strikes and weather stations.")
