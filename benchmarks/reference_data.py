"""Where the reference data is."""

import os
from pathlib import Path

DATA = Path(os.environ.get("FULMEN_DATA", "../shared/data"))
