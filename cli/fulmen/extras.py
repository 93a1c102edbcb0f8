"""The optional parts of an install."""

EXTRAS = {
    "audio": ("sounddevice",),
    "postgres": ("psycopg",),
    "train": ("librosa", "onnx", "safetensors", "skl2onnx", "sklearn", "torch"),
    "weather": ("eccodes", "h5py", "netCDF4", "xarray", "xradar"),
}


def install_advice(error: ModuleNotFoundError) -> str | None:
    """Which extra brings the missing package, or None if no extra does."""
    package = (error.name or "").partition(".")[0]
    for extra, packages in EXTRAS.items():
        if package in packages:
            return f"this needs the {extra} extra: run pip install '.[{extra}]' in Fulmen's folder"
    return None
