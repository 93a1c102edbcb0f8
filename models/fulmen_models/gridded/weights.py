"""The gridded networks by task, and their weights on disk."""

from collections.abc import Callable, Mapping
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import nn

from fulmen_core.errors import InputError
from fulmen_models.echo.network import EchoNetwork
from fulmen_models.model import Manifest
from fulmen_models.nowcast.network import HazardNetwork, NowcastNetwork
from fulmen_models.onset import features as onset
from fulmen_models.outlook.hstn import Hstn
from fulmen_models.outlook.lightnet import LightNet
from fulmen_models.outlook.lightnet_plus import LightNetPlus

WEIGHTS_FILE = "weights.safetensors"

BY_WIDTH: Mapping[str, Callable[[int], nn.Module]] = {
    "nowcast": NowcastNetwork,
    "onset": lambda w: HazardNetwork(len(onset.FRAME_CHANNELS), len(onset.CONTEXT_CHANNELS), w),
    "echo": EchoNetwork,
    "lightnet": LightNet,
    "hstn": Hstn,
    "lightnet-plus": LightNetPlus,
}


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
    network = BY_WIDTH[manifest.task](int(notes["width"]))
    network.load_state_dict(load_file(path))
    return network.eval()
