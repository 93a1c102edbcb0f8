"""Prints the console's OpenAPI document, from which `make lint-js` makes the scripts' types."""

import json

from fulmen_hub.console.app import create_api

print(json.dumps(create_api().openapi()))
