"""Fitting the anomaly LSTM to one mill's log, with no labels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from fulmen_core.errors import InputError
from fulmen_models.anomaly.features import HISTORY, TASK, VERSION, WINDOW_S, log_sum
from fulmen_models.anomaly.network import FairWeatherLstm
from fulmen_models.model import Manifest
from fulmen_models.readers.records import MillSeries
from fulmen_models.signals.means import too_slow
from fulmen_models.signals.mill_logs import mill_histories
from fulmen_models.trainer.export import export
from fulmen_models.trainer.loop import Schedule, train

STEPS = 400
_BATCH = 256
_FAIR_V_PER_M = 500.0
_STORM_MARGIN_S = 1800.0
_LEAST_S, _LEAST_ROWS = 3600.0, 300
_HELD_OUT_SHARE = 0.25
# Other fair days may have a wider range, and more variation, than the training log.
_LEVEL_MARGIN_V_PER_M = 250.0
_ALPHA_MARGIN = 2.0


def one_mill(mills: Sequence[MillSeries], station: str | None, origin: Path) -> MillSeries:
    """The mill called `station`, or the only one that `origin` holds."""
    chosen = [mill for mill in mills if station in (None, mill.station)]
    if len(chosen) != 1:
        names = ", ".join(mill.station for mill in mills)
        raise InputError(f"{origin}: give --station as one of {names}")
    return chosen[0]


def fair_rows(mill: MillSeries, period_s: float) -> NDArray[np.float32]:
    """Unbroken histories, each with its next mean, half an hour clear of any raised field."""
    end_s, rows = mill_histories(mill, period_s, HISTORY + 1)
    raised_s = end_s[np.abs(rows[:, -1]) > _FAIR_V_PER_M]
    since, until = np.searchsorted(raised_s, [end_s - _STORM_MARGIN_S, end_s + _STORM_MARGIN_S])
    rows = rows[(since == until) & np.isfinite(rows).all(axis=1)]
    if len(rows) < (needed := max(_LEAST_S / period_s, _LEAST_ROWS)):
        raise InputError(
            f"mill {mill.station}: has {len(rows) * period_s / 3600:.1f} h of fair weather (under"
            f" {_FAIR_V_PER_M:g} V/m), and {needed * period_s / 3600:g} h are needed"
        )
    return np.asarray(rows)


def train_anomaly(mill: MillSeries, schedule: Schedule, folder: Path) -> Manifest:
    """Learns from the first three quarters; the last sets the score that counts as fair."""
    period_s = 60.0 if too_slow(mill.cadence_s, 1.0) else 1.0
    rows = fair_rows(mill, period_s)
    seen, held = np.split(rows, [int(len(rows) * (1 - _HELD_OUT_SHARE))])
    low, high = float(rows.min()) - _LEVEL_MARGIN_V_PER_M, float(rows.max()) + _LEVEL_MARGIN_V_PER_M
    change = max(float(np.diff(seen).std()), 0.1)

    def loss(network: nn.Module, batch: Tensor) -> Tensor:
        return nn.functional.l1_loss(network(batch[:, :-1]), batch[:, -1]) / change

    network = train(
        lambda: FairWeatherLstm(low, high, change),
        lambda rng: [seen[rng.integers(len(seen), size=_BATCH)]],
        loss,
        schedule,
    )
    with torch.no_grad():
        errors = np.abs(network(torch.from_numpy(held[:, :-1])).numpy() - held[:, -1])
    windows = np.array_split(errors, int(len(errors) * period_s / WINDOW_S))
    worst_alpha = max(log_sum(window.tolist(), period_s) for window in windows)
    # The floor, one count of an EFM-100, keeps a reading of zero from making the error infinite.
    relative = errors / np.maximum(np.abs(held[:, -1]), 10.0)
    manifest = Manifest(
        task=TASK,
        feature_version=VERSION,
        channels=["field"],
        units=["V/m"],
        cadence_s=period_s,
        horizons_s=[period_s],
        calibration={
            "fair_alpha": worst_alpha + _ALPHA_MARGIN,
            "mape_percent": 100 * float(relative.mean()),
        },
        trained_until_s=float(mill.known_s[-1]),
    )
    return export(
        network,
        {"field_v_per_m": torch.zeros(1, HISTORY)},
        ["next_v_per_m"],
        free_axes={"field_v_per_m": {0: "batch"}},
        manifest=manifest,
        folder=folder,
    )
