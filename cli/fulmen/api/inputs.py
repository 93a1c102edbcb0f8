"""Paths, DataFrames and Datasets as what the readers take."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from fulmen_core.errors import InputError
from fulmen_models.readers.dataframes import dataframe_table
from fulmen_models.readers.document import Document
from fulmen_models.readers.frames import Frame
from fulmen_models.readers.options import ReadOptions
from fulmen_models.readers.table import Readable

if TYPE_CHECKING:
    import xarray as xr

PathLike: TypeAlias = str | os.PathLike[str]
DataLike: TypeAlias = "PathLike | pd.DataFrame | xr.Dataset"
DataListLike: TypeAlias = "DataLike | Iterable[DataLike]"
PlacesLike: TypeAlias = "DataLike | Mapping[str, Sequence[float]]"


def path_of(name: str, given: object) -> Path:
    if not isinstance(given, str | os.PathLike) or not os.fspath(given):
        raise InputError(f"{name}= takes a path, not {_described(given)}")
    return Path(os.path.expanduser(given))  # noqa: PTH111 (Path's own fails on a name like ~$a.csv)


def sources(name: str, given: object, options: ReadOptions) -> list[Readable | Frame]:
    """What the argument `name` was given: nothing, one input, or several."""
    if given is None:
        return []
    if not isinstance(given, Iterable) or isinstance(given, str | bytes | Mapping) or _held(given):
        return list(_converted(name, given, options))
    items = list(given)
    if not items:
        raise InputError(f"{name}= is empty; if it comes from a pattern, no file matched")
    return [
        one for n, item in enumerate(items) for one in _converted(f"{name}[{n}]", item, options)
    ]


def tables(name: str, given: object, options: ReadOptions) -> list[Readable]:
    """As `sources`, for an argument that takes no maps."""
    found = []
    for source in sources(name, given, options):
        if isinstance(source, Frame):
            raise InputError(f"{source}: holds {source.kind} data, which {name}= does not take")
        found.append(source)
    return found


def table(name: str, given: object, options: ReadOptions) -> Readable | None:
    found = tables(name, given, options)
    if len(found) > 1:
        raise InputError(f"{name}= takes one table; join them with fulmen.read or pandas.concat")
    return found[0] if found else None


def places_table(name: str, given: object, options: ReadOptions) -> Readable | None:
    if not isinstance(given, Mapping) or _held(given):
        return table(name, given, options)
    if not all(pd.api.types.is_list_like(at) and len(at) == 2 for at in given.values()):
        raise InputError(f'give each place as (lat, lon), such as {name}={{"a": (28.55, -80.62)}}')
    rows = [(place, *at) for place, at in given.items()]
    frame = pd.DataFrame(rows, list(given), ["station", "lat", "lon"])
    return dataframe_table(name, frame, ReadOptions())


def is_xarray(given: object) -> bool:
    # Whoever has a Dataset has imported xarray, and nobody else needs it installed.
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(given, xarray.Dataset | xarray.DataArray)


def _held(given: object) -> bool:
    return isinstance(given, pd.DataFrame | pd.Series) or is_xarray(given)


def _described(given: object) -> str:
    return repr(given) if isinstance(given, str) else type(given).__name__


def _converted(name: str, given: Any, options: ReadOptions) -> Iterator[Readable | Frame]:
    if isinstance(given, pd.DataFrame | pd.Series):
        frame = pd.DataFrame(given)
        frame.attrs = given.attrs
        yield dataframe_table(name, frame, options)
    elif is_xarray(given):
        yield from _from_xarray(name, given, options)
    elif isinstance(given, str | os.PathLike):
        yield path_of(name, given)
    else:
        raise InputError(f"{name}: give a path, a DataFrame or a Dataset, not {_described(given)}")


def _from_xarray(name: str, given: Any, options: ReadOptions) -> Iterator[Readable | Frame]:
    from fulmen_models.readers.datasets import dataset_frames, holds_frames

    dataset = given if hasattr(given, "data_vars") else given.to_dataset(name=given.name or "value")
    dims = set(dataset.dims)
    if holds_frames(dataset):
        yield from dataset_frames(name, dataset)
    elif len(dims) == 1 or (len(dims) == 2 and "time" in dims):
        yield from _converted(name, dataset.to_dataframe(), options)
    else:
        yield _as_netcdf(name, dataset)


def _as_netcdf(name: str, dataset: "xr.Dataset") -> Document:
    """So that a Dataset from another program meets the same checks as its file."""
    import netCDF4  # noqa: F401  (xarray's own error would not name the missing package)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "dataset.nc")
        try:
            dataset.to_netcdf(path, engine="netcdf4")
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"{name}: the Dataset has no form in netCDF ({error})") from error
        return Document(name, path.read_bytes())
