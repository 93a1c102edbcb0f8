"""The `fulmen` command."""

import logging
import os
import sys

from fulmen.lazy import lazy_group
from fulmen_core.errors import InputError

EXTRAS = {
    "audio": ("sounddevice",),
    "postgres": ("psycopg",),
    "train": ("librosa", "onnx", "safetensors", "skl2onnx", "sklearn", "torch"),
    "weather": ("eccodes", "h5py", "netCDF4", "xarray", "xradar"),
}

app = lazy_group(
    "fulmen.commands",
    "Lightning warnings: when to take shelter, and when to come back.",
    {
        "demo": "Run a broker, hub, agents and a simulated storm.",
        "init": "Write commented configuration for a new site.",
        "check": "Test a configuration, its sensors and its links.",
        "calibrate": "Find a mill's polarity and site factor.",
        "emulate": "Stand in for a sensor, to try a station without hardware.",
        "enrol": "Give a station or a consumer its own login to the broker.",
        "revoke": "Take such a login away.",
        "user": "Manage the console's users and API tokens.",
        "edge": "Run an edge agent.",
        "hub": "Run a hub.",
        "siren": "Sound a horn and a strobe for a zone.",
        "drop-relays": "Switch off a station's relays after its agent has died.",
        "backup": "Save a hub's database and files, while it runs.",
        "restore": "Put a backup into an empty hub.",
        "inspect": "Show how a file is understood.",
        "replay": "Run recordings through the edge and hub code.",
        "predict": "Run a model on files.",
        "indices": "Compute lightning indices from WRF output.",
        "score": "Score a site's warnings against independent strikes.",
        "tune": "Search for better zone settings on a site's records.",
        "train": "Fit a model to a site's records.",
        "models": "Install or roll back a model trained on a site's records.",
    },
)


def main() -> None:
    # Our matrices are small, and OpenBLAS's idle threads would spin on every core between them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(format="%(message)s")
    for package in ("fulmen", "fulmen_core", "fulmen_edge", "fulmen_hub", "fulmen_models"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        app(prog_name="fulmen")
    except InputError as error:
        sys.exit(f"fulmen: {error}")
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        for extra, packages in EXTRAS.items():
            if package in packages:
                sys.exit(
                    f"fulmen: this needs the {extra} extra:"
                    f" run pip install '.[{extra}]' in Fulmen's folder"
                )
        raise
    except BrokenPipeError:
        os._exit(0)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"fulmen: {where}{error.strerror or error}")
