"""From a torch network to a model folder."""

import io
import warnings
from collections.abc import Mapping
from pathlib import Path

import onnx
import torch

from fulmen_models.model import Manifest, write_model

Axes = Mapping[int, str]


def export(
    network: torch.nn.Module,
    example: Mapping[str, torch.Tensor],
    outputs: list[str],
    *,
    free_axes: Mapping[str, Axes],
    manifest: Manifest,
    folder: Path,
) -> Manifest:
    return write_model(folder, manifest, graph_of(network, example, outputs, free_axes=free_axes))


def graph_of(
    network: torch.nn.Module,
    example: Mapping[str, torch.Tensor],
    outputs: list[str],
    *,
    free_axes: Mapping[str, Axes],
) -> bytes:
    """The network, whose inputs are named by `example`, keeping `free_axes` variable."""
    graph = io.BytesIO()
    with warnings.catch_warnings():
        # The dynamo exporter that these warnings advise fixes an LSTM's batch and time axes.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            tuple(example.values()),
            graph,  # type: ignore[arg-type]
            input_names=list(example),
            output_names=outputs,
            dynamic_axes={name: dict(axes) for name, axes in free_axes.items()},
            dynamo=False,
        )
    for entry in onnx.load_from_string(graph.getvalue()).graph.input:
        for axis in free_axes.get(entry.name, ()):
            if not entry.type.tensor_type.shape.dim[axis].dim_param:
                raise RuntimeError(f"the export fixed axis {axis} of {entry.name}")
    return graph.getvalue()
