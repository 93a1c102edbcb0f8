"""Prints the console's OpenAPI document, from which `make lint-js` makes the scripts' types."""

import json

from fulmen_hub.console.app import create_api
from fulmen_hub.console.first_start import routes
from fulmen_hub.public.board import Board

api = create_api()
api.include_router(routes.router)
# The public page is served apart from the API, and only its answer's type is needed.
api.add_api_route("/public/status", lambda: None, response_model=Board)
print(json.dumps(api.openapi()))
