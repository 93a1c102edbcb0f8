"""The models installed at a hub or a station, and the bundle that carries one between them."""

import hashlib
import shutil
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from fulmen_core.errors import InputError
from fulmen_core.files import replace_durably
from fulmen_core.settings import explain
from fulmen_core.topics import check_name
from fulmen_models.model import Manifest, read_model, write_model

MAX_BUNDLE_BYTES = 4_000_000


class ModelBundle(BaseModel, frozen=True, ser_json_bytes="base64", val_json_bytes="base64"):
    """A model on its way to a station. With no manifest, the station uses the shipped model."""

    manifest: Manifest | None = None
    graph: bytes = b""


@dataclass(frozen=True)
class ModelStore:
    """`<folder>/<task>/<number>/` holds each installed model, and the highest number is in use.

    Every change is one rename, so a reader or a power cut never finds a half-written model.
    """

    folder: Path

    def versions(self, task: str) -> list[Path]:
        return sorted((self.folder / check_name(task)).glob("[0-9]" * 6))

    def current(self, task: str) -> Path | None:
        """The folder of the model in use, or None if the site has installed none."""
        return max(self.versions(task), default=None)

    def install(self, source: Path) -> Path:
        task = read_model(source)[0].task
        shutil.copytree(source, self._empty_staging(task))
        return self._publish(task)

    def roll_back(self, task: str) -> None:
        current = self.current(task)
        if current is None:
            raise InputError(f"{self.folder}: no {task} model is installed")
        shutil.rmtree(current.rename(self._empty_staging(task)))

    def pack(self, task: str) -> bytes:
        current = self.current(task)
        manifest, graph = read_model(current) if current else (None, b"")
        return ModelBundle(manifest=manifest, graph=graph).model_dump_json().encode()

    def receive(self, task: str, payload: bytes) -> bool:
        """Make the hub's model the only one here, and say whether that changed anything."""
        bundle = _open(task, payload)
        stale = self.versions(task)
        if bundle.manifest is not None:
            if self._holds(task, bundle):
                return False
            write_model(self._empty_staging(task), bundle.manifest, bundle.graph)
            self._publish(task)
        for folder in stale:
            shutil.rmtree(folder.rename(self._empty_staging(task)))
        return bool(stale or bundle.manifest)

    def _holds(self, task: str, bundle: ModelBundle) -> bool:
        current = self.current(task)
        try:
            return current is not None and read_model(current) == (bundle.manifest, bundle.graph)
        except (InputError, OSError):
            return False

    def _empty_staging(self, task: str) -> Path:
        staging = self.folder / check_name(task) / "staging"
        shutil.rmtree(staging, ignore_errors=True)
        return staging

    def _publish(self, task: str) -> Path:
        staging, current = self.folder / task / "staging", self.current(task)
        installed = staging.with_name(f"{int(current.name) + 1 if current else 1:06}")
        replace_durably(staging, installed)
        return installed


def _open(task: str, payload: bytes) -> ModelBundle:
    origin = f"the {task} model from the hub"
    if len(payload) > MAX_BUNDLE_BYTES:
        raise InputError(f"{origin}: larger than {MAX_BUNDLE_BYTES:,} bytes")
    try:
        bundle = ModelBundle.model_validate_json(payload)
    except ValidationError as error:
        raise InputError(f"{origin}: {'; '.join(explain(error))}") from error
    manifest = bundle.manifest
    if manifest and manifest.task != task:
        raise InputError(f"{origin}: is a {manifest.task} model")
    if manifest and manifest.checksum != hashlib.sha256(bundle.graph).hexdigest():
        raise InputError(f"{origin}: does not match its checksum")
    return bundle
