"""The one training loop: any device, resumable, and data-parallel under torchrun."""

import logging
import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, distributed, nn

from fulmen_core.errors import InputError
from fulmen_core.files import replacing
from fulmen_models.trainer.device import choose_device, mixed_precision

WARM_UP_SHARE = 0.05
MAX_GRADIENT_NORM = 1.0
CHECKPOINT_STEPS = 100

log = logging.getLogger(__name__)

N = TypeVar("N", bound=nn.Module)
Draw = Callable[[np.random.Generator], Sequence[NDArray[Any]]]
Loss = Callable[..., Tensor]


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """AdamW, warmed up and then decayed along a cosine. An existing `checkpoint` is resumed."""

    steps: int
    learning_rate: float = 3e-3
    weight_decay: float = 0.01
    seed: int = 0
    device: str = "auto"
    checkpoint: Path | None = None

    def rate_at(self, step: int) -> float:
        warmed = min(1.0, (step + 1) / (WARM_UP_SHARE * self.steps))
        return self.learning_rate * warmed * (1 + math.cos(math.pi * step / self.steps)) / 2


def rank() -> int:
    """This process's number under torchrun. Only process 0 writes files."""
    return int(os.environ.get("RANK", "0"))


@contextmanager
def resumable(schedule: Schedule, folder: Path) -> Iterator[Schedule]:
    """Keeps a checkpoint in `folder` until training ends, so that the next run starts afresh."""
    checkpoint = folder / "checkpoint.safetensors"
    yield replace(schedule, checkpoint=checkpoint)
    if not rank():
        checkpoint.unlink(missing_ok=True)


def train(build: Callable[[], N], draw: Draw, loss: Loss, schedule: Schedule) -> N:
    """Fit `build()` and return it on the CPU, in evaluation mode.

    Each step minimises `loss(network, *draw(rng))`, with the arrays made tensors. All randomness
    follows from the seed, the step and the rank, so a resumed run ends as an unbroken one does.
    """
    device = choose_device(schedule.device)
    torch.manual_seed(schedule.seed)
    network = build().to(device).train()
    optimizer = torch.optim.AdamW(
        network.parameters(), weight_decay=schedule.weight_decay, fused=True
    )
    scaler = torch.GradScaler(enabled=device.type == "cuda")
    first = _resume(network, optimizer, schedule.checkpoint)
    replica = _replicate(network, device)
    losses = []
    for step in range(first, schedule.steps):
        rng = np.random.default_rng([schedule.seed, step, rank()])
        torch.default_generator.manual_seed(int(rng.integers(2**62)))
        batch = [torch.as_tensor(array, device=device) for array in draw(rng)]
        with mixed_precision(device):
            value = loss(replica, *batch)
        optimizer.param_groups[0]["lr"] = schedule.rate_at(step)
        optimizer.zero_grad()
        scaler.scale(value).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
        scaler.step(optimizer)
        scaler.update()
        losses.append(value.detach())
        done = step + 1
        if done % CHECKPOINT_STEPS == 0 or done == schedule.steps:
            mean = torch.stack(losses).mean().item()
            losses.clear()
            if not math.isfinite(mean):
                raise InputError(f"training diverged by step {done}: the loss is {mean}")
            if rank() == 0:
                log.info("step %d of %d: loss %.4f", done, schedule.steps, mean)
                _save(network, optimizer, done, schedule.checkpoint)
    if distributed.is_initialized():
        # If the replica is the group's last owner, it waits for the group's threads while it holds
        # the GIL, and that can deadlock.
        del replica
        distributed.destroy_process_group()
    return network.cpu().eval()


def _replicate(network: nn.Module, device: torch.device) -> nn.Module:
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        return network
    if device.type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    return nn.parallel.DistributedDataParallel(network)


def _save(
    network: nn.Module, optimizer: torch.optim.Optimizer, done: int, path: Path | None
) -> None:
    if path is None:
        return
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    for index, moments in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": value for name, value in moments.items()}
    tensors["done"] = torch.tensor(done)
    with replacing(path) as draft:
        save_file({name: value.contiguous() for name, value in tensors.items()}, draft)


def _resume(network: nn.Module, optimizer: torch.optim.Optimizer, path: Path | None) -> int:
    """The number of steps already taken."""
    if path is None or not path.exists():
        return 0
    weights, state = {}, optimizer.state_dict()
    try:
        tensors = load_file(path)
        done = int(tensors.pop("done"))
        for key, value in tensors.items():
            owner, *place = key.split("/")
            if owner == "network":
                weights[place[0]] = value
            else:
                state["state"].setdefault(int(place[0]), {})[place[1]] = value
        network.load_state_dict(weights)
    except (SafetensorError, KeyError, RuntimeError) as error:
        raise InputError(f"{path}: not a checkpoint of this network; remove it") from error
    optimizer.load_state_dict(state)
    log.info("resuming after step %d", done)
    return done
