"""Prints the console's OpenAPI document, from which `make lint-js` makes the scripts' types."""

import json

from fulmen_hub.console.app import create_api
from fulmen_hub.console.first_start import routes

api = create_api()
api.include_router(routes.router)
print(json.dumps(api.openapi()))
