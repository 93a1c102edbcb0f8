"""The gridded networks by task, and their weights on disk."""

from pathlib import Path
from pkgutil import resolve_name

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import nn

from fulmen_core.errors import InputError
from fulmen_models.entries import GriddedEntry
from fulmen_models.model import Manifest
from fulmen_models.registry import of_kind

WEIGHTS_FILE = "weights.safetensors"


def new_network(task: str, width: int) -> nn.Module:
    network: nn.Module = resolve_name(of_kind(GriddedEntry)[task].network)(width)
    return network


def save_network(network: nn.Module, width: int, manifest: Manifest, folder: Path) -> None:
    tensors = {name: value.contiguous() for name, value in network.state_dict().items()}
    notes = {"width": str(width), "model": manifest.version}
    # save_file would leave it unreadable to the hub's user.
    (folder / WEIGHTS_FILE).write_bytes(save(tensors, notes))


def load_network(manifest: Manifest, folder: Path) -> nn.Module:
    path = folder / WEIGHTS_FILE
    try:
        with safe_open(path, "pt") as weights:
            notes = weights.metadata() or {}
    except SafetensorError as error:
        raise InputError(f"{path}: {error}") from error
    if notes.get("model") != manifest.version:
        raise InputError(f"{path}: not the weights of {manifest.version}")
    network = new_network(manifest.task, int(notes["width"]))
    network.load_state_dict(load_file(path))
    return network.eval()
