"""The folder that `fulmen fetch` makes: a manifest, and a database for each source."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ValidationError

from fulmen_core.area import Area
from fulmen_core.errors import InputError, argument, note
from fulmen_core.geometry import Place, Plane
from fulmen_core.ranges import Span
from fulmen_core.settings import Name
from fulmen_models.readers.archive_files import FrameFile, StrikeFile
from fulmen_models.readers.frames import FrameKind
from fulmen_models.readers.grid import Grid
from fulmen_models.readers.kinds import ARCHIVE_MANIFEST
from fulmen_models.readers.options import ReadOptions
from fulmen_models.readers.records import Strikes
from fulmen_models.readers.strikes import read_all_strikes, read_coverage
from fulmen_models.readers.table import Readable

SourceKind = Literal["strikes"] | FrameKind
WORDS = {"strikes": "lightning", "wrf": "model runs"}
# Frames for less of the covered time than this are worth a word.
_NEARLY_ALL = 0.9


class Source(BaseModel, frozen=True):
    """Lightning reaches a hub `delay_s` late on average, and is complete only inside `area`."""

    provider: str
    kind: SourceKind
    credit: str
    terms: str
    delay_s: float = 0.0
    area: Area | None = None


class Manifest(BaseModel, frozen=True):
    """The folder serves zones whose watch radii lie inside `site`. The rest describes its grid."""

    format: Literal[1] = 1
    site: Area
    places: dict[str, Place]
    origin: Place
    cell_km: float
    shape: tuple[int, int]
    centre_km: tuple[float, float]
    sources: dict[Name, Source] = {}

    @property
    def grid(self) -> Grid:
        return Grid(Plane(self.origin), self.cell_km, self.shape, self.centre_km)


@dataclass(frozen=True)
class Archive:
    """`only` names the one source that is meant, if the user gave its file and not the folder."""

    folder: Path
    manifest: Manifest
    only: str | None = None

    @staticmethod
    def at(path: object) -> "Archive | None":
        """None for anything but such a folder, or a source's file in one."""
        if not isinstance(path, Path):
            return None
        folder, only = (path.parent, path.stem) if path.suffix == ".sqlite" else (path, None)
        if not (folder / ARCHIVE_MANIFEST).is_file():
            return None
        try:
            manifest = Manifest.model_validate_json((folder / ARCHIVE_MANIFEST).read_bytes())
        except ValidationError:
            raise InputError(
                f"{folder / ARCHIVE_MANIFEST}: damaged, or made by a newer version of Fulmen"
            ) from None
        return Archive(folder, manifest, only)

    def path(self, source: str) -> Path:
        return self.folder / f"{source}.sqlite"

    def names(self, kind: SourceKind) -> list[str]:
        """The sources of that kind which have a file, with the quickest first."""
        sources = self.manifest.sources
        found = [
            name
            for name, source in sources.items()
            if source.kind == kind and self.only in (None, name) and self.path(name).exists()
        ]
        return sorted(found, key=lambda name: sources[name].delay_s)

    def lightning(self) -> tuple[Source, StrikeFile]:
        """Two networks would report each flash twice, so it is the quickest that covers at all."""
        for name in self.names("strikes"):
            if (file := StrikeFile(self.path(name))).coverage():
                return self.manifest.sources[name], file
        raise InputError(f"{self.folder}: holds no time for which the lightning is complete")

    def frames(self, kind: FrameKind, onto: Grid | None = None) -> list[FrameFile]:
        """Those that hold any."""
        files = (FrameFile(self.manifest.grid, self.path(n), onto) for n in self.names(kind))
        return [file for file in files if not file.is_empty]

    def refuse_elsewhere(self, name: str, area: Area, margin_km: float) -> None:
        """Beyond the folder's area there are no strikes, which would look like a quiet sky."""
        site = self.manifest.site
        if not site.spans(area, margin_km):
            raise InputError(
                f"{self.folder}: was made for another area, {site.radius_km:.0f} km around"
                f" {site.centre.lat:.3f}, {site.centre.lon:.3f}, which does not hold {name} and"
                f" {margin_km:g} km around it; fetch into a new folder"
            )


def archive_among(sources: Sequence[object]) -> Archive | None:
    """A fetched folder says what it covers, which would not hold for files beside it."""
    found = [archive for source in sources if (archive := Archive.at(source))]
    if found and len(sources) > 1:
        raise InputError(
            f"{found[0].folder}: give a fetched folder alone; fulmen fetch can add more days to it"
        )
    return found[0] if found else None


def from_archive(folder: Path | None, kind: SourceKind) -> list[Path]:
    """What `--archive` stands for, in place of the option for that kind of file."""
    if folder is None:
        return []
    if not (archive := Archive.at(folder)):
        raise InputError(f"{argument('archive', str(folder))}: not a folder that fulmen fetch made")
    return [folder] if kind == "strikes" or archive.frames(kind) else []


def overlap(own: list[Span] | None, fetched: list[Span] | None) -> list[Span] | None:
    """A user's own coverage can take time away from a fetched folder's, and can add none."""
    if own is None or fetched is None:
        return fetched if own is None else own
    both = ((max(a, c), min(b, d)) for a, b in fetched for c, d in own)
    return [(start_s, end_s) for start_s, end_s in both if start_s < end_s]


def strikes_and_coverage(
    sources: Sequence[Readable],
    table: Readable | None,
    options: ReadOptions,
    period_s: Span = (-np.inf, np.inf),
) -> tuple[Strikes, list[Span] | None]:
    """From files, or from the period of a fetched folder. Files have no coverage of their own."""
    own = None if table is None else read_coverage(table, options)
    if archive := archive_among(sources):
        _, file = archive.lightning()
        return file.between(*period_s), overlap(own, file.coverage())
    return read_all_strikes(sources, options), own


def note_missing_frames(archive: Archive, kind: FrameKind, covered: Iterable[Span]) -> None:
    hours = {hour for a, b in covered for hour in range(int(a // 3600), int(-(-b // 3600)))}
    held = hours & {hour for file in archive.frames(kind) for hour in file.hours()}
    if len(held) < _NEARLY_ALL * len(hours):
        note(
            archive.folder,
            f"it has {WORDS.get(kind, kind)} for only {len(held) / len(hours):.0%} of the hours."
            " If the rest are the calm ones, as after --storm-days, scores leave out their false"
            " alarms, and a network that learns from it gives chances that are too high",
        )
