"""Time and memory to read each kind of table, at its usual size and at ten times that.

The peer is pandas.read_csv with to_datetime, which is told the layout and checks nothing. Each
figure comes from a process of its own.
"""

import gzip
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from fulmen_core.errors import InputError
from fulmen_models.readers.document import MAX_BYTES
from fulmen_models.readers.mills import read_mills
from fulmen_models.readers.options import ReadOptions
from fulmen_models.readers.strikes import read_strikes

START = np.datetime64("2024-06-01", "s")


def boltek(rng, scale):
    """A day at 20 readings a second."""
    values = [f",{kv:+.2f},0\r\n" for kv in rng.normal(0, 0.5, 1020)]
    for second in range(86_400 * scale):
        clock = str(START + second)[11:]
        yield "".join(clock + value for value in values[second % 1000 :][:20])


def kennedy(rng, scale):
    """A day of 31 mills."""
    yield '"Event Date","Event Time","Mill Number","One Minute Mean"\r\n'
    for minute in range(1440 * scale):
        stamp = (START + 60 * minute).item().strftime('"%m/%d/%Y","%H:%M:%S"')
        for mill, value in enumerate(rng.normal(200, 500, 31)):
            yield f'{stamp},"{mill}","{value:.0f}"\r\n'


def strikes(rng, scale):
    """A stormy month around one site."""
    count = 100_000 * scale
    stamps = START + np.sort(rng.integers(0, count * 25_000, count)).astype("timedelta64[ms]")
    yield "time,lat,lon,type\n"
    for stamp, (lat, lon) in zip(stamps, rng.normal((28, -80), 1, (count, 2)), strict=True):
        yield f"{stamp}Z,{lat:.4f},{lon:.4f},CG\n"


def peer(path):
    table = pd.read_csv(path, header=None if path.suffix == ".efm" else 0)
    if path.suffix == ".efm":
        return pd.to_datetime(table[0], format="%H:%M:%S")
    if "time" in table:
        return pd.to_datetime(table["time"], format="ISO8601")
    return pd.to_datetime(table["Event Date"] + table["Event Time"], format="%m/%d/%Y%H:%M:%S")


def ours(path):
    reader = read_strikes if path.stem == "strikes" else read_mills
    return reader(path, ReadOptions(time_zone="UTC"))


def refusal(path):
    try:
        ours(path)
    except InputError as error:
        assert "limit" in str(error)
    else:
        raise AssertionError(f"{path} was read")


def measure(read, path):
    began_s = time.process_time()
    read(path)
    return time.process_time() - began_s, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def apart(read, path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, read, path).result()


def main(folder):
    print("file,scale,mb,cpu_s,peak_mb,peer_cpu_s,peer_peak_mb")
    kinds = {"roof-06012024.efm": boltek, "kennedy.csv": kennedy, "strikes.csv": strikes}
    for name, rows in kinds.items():
        for scale in (1, 10):
            path = folder / name
            with path.open("w", newline="") as file:
                file.writelines(rows(np.random.default_rng(0), scale))
            figures = (path.stat().st_size / 1e6, *apart(ours, path), *apart(peer, path))
            print(f"{name},{scale}," + ",".join(f"{figure:.2f}" for figure in figures), flush=True)
    with (folder / "large.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    (folder / "bomb.csv.gz").write_bytes(gzip.compress(bytes(10**7)) * 1000)
    for name in ("large.csv", "bomb.csv.gz"):
        print("{} refused,,,{:.2f},{:.0f},,".format(name, *apart(refusal, folder / name)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
