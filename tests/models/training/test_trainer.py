import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from fulmen_core.errors import InputError
from fulmen_models.trainer.loop import Schedule, train


def line(rng):
    x = rng.normal(size=(16, 1)).astype(np.float32)
    return x, 3 * x - 1


def squared_error(network, x, y):
    return (network(x) - y).square().mean()


def with_dropout():
    return torch.nn.Sequential(torch.nn.Linear(1, 8), torch.nn.Dropout(0.2), torch.nn.Linear(8, 1))


def test_it_fits_a_line():
    schedule = Schedule(steps=200, learning_rate=0.1, weight_decay=0)
    network = train(lambda: torch.nn.Linear(1, 1), line, squared_error, schedule)
    assert (network.weight.item(), network.bias.item()) == pytest.approx((3, -1), abs=0.01)


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path):
    schedule = Schedule(steps=130, device="cpu", checkpoint=tmp_path / "checkpoint.safetensors")
    drawn = []

    def interrupted(rng):
        drawn.append(None)
        if len(drawn) == 110:
            raise KeyboardInterrupt
        return line(rng)

    with pytest.raises(KeyboardInterrupt):
        train(with_dropout, interrupted, squared_error, schedule)
    resumed = train(with_dropout, interrupted, squared_error, schedule)
    unbroken = train(with_dropout, line, squared_error, replace(schedule, checkpoint=None))
    assert len(drawn) == 140
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)

    with pytest.raises(InputError, match="not a checkpoint of this network"):
        train(lambda: torch.nn.Linear(1, 1), line, squared_error, schedule)


def test_a_loss_that_is_not_finite_yields_no_network():
    def hole(rng):
        return line(rng)[0], np.float32("nan")

    with pytest.raises(InputError, match="diverged"):
        train(with_dropout, hole, squared_error, Schedule(steps=2))


TWO_TARGETS = """
import gc, numpy as np, torch
from fulmen_models.trainer.loop import Schedule, rank, train

def destroy(really=torch.distributed.destroy_process_group):
    # A replica that outlives the group deadlocks only now and then, so look for one.
    assert torch.nn.parallel.DistributedDataParallel not in map(type, gc.get_objects())
    really()

torch.distributed.destroy_process_group = destroy
network = train(
    lambda: torch.nn.Linear(1, 1),
    lambda rng: (np.zeros((1, 1), "f4"), np.float32(2 * rank())),
    lambda network, x, y: (network(x) - y).square().mean(),
    Schedule(steps=100, learning_rate=0.1, weight_decay=0, device="cpu"),
)
open(f"{rank()}.txt", "w").write(str(network.bias.item()))
"""


def test_two_torchrun_processes_learn_from_each_others_batches(tmp_path):
    (tmp_path / "fit.py").write_text(TWO_TARGETS)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    subprocess.run([*torchrun, *loopback, "fit.py"], cwd=tmp_path, check=True)
    first, second = (float((tmp_path / f"{rank}.txt").read_text()) for rank in (0, 1))
    assert first == second == pytest.approx(1, abs=0.02)
