"""The sferic CNN on pulse types and recordings that it never saw.

Pulses and noise are real. The flashes built from them, and the receiver, are simulated.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from provenance import measuring
from reference_data import DATA

from fulmen_core.clock import Instant
from fulmen_edge.contracts import Detected
from fulmen_edge.detectors.sferics import NearFlashes
from fulmen_edge.detectors.sound import SoundBlock
from fulmen_models.readers.waveforms import read_waveforms
from fulmen_models.scoring.intervals import average_precision_interval
from fulmen_models.scoring.results import Result, write_results
from fulmen_models.sferic.features import WINDOW_S, network_input
from fulmen_models.sferic.prediction import SfericModel
from fulmen_models.sferic.training import RATE_HZ, SHARES, STEPS, THRESHOLD, Material, fit

FOLDS = (
    (("+CG", "+NBE", "-PBP"), ("marion_2013_122.flac", "phoenix_bench_noise.npz")),
    (("CC", "-NBE", "+PBP"), ("vlf_stream_c.flac", "vlf_whistler_a.flac", "vlf_whistler_b.flac")),
)
SCENES = 120


def plain_rule(window):
    """The count of 2 ms frames that stand 10 dB over the median in the waveguide's stop band."""
    level = network_input(window, RATE_HZ)[0, :, 3:7].mean(axis=1) * 15
    return np.count_nonzero(level > np.median(level) + 10)


def score_recording(path, folder):
    """As recorded, with no simulated receiver: the edge's events, and the model on every window."""
    rows, rate_hz = read_waveforms(path)
    signal, size = rows.ravel().astype(np.float32), round(WINDOW_S * rate_hz)
    found = NearFlashes(0, folder).step([SoundBlock(0, rate_hz, signal[:, None])], Instant(0, 0))
    model = SfericModel(folder)
    windows = signal[: len(signal) // size * size].reshape(-1, size)
    passed = sum(model.probability(window, rate_hz) >= THRESHOLD for window in windows)
    events = sum(isinstance(finding, Detected) for finding in found)
    print(f"{path.name}: {events} events; the model alone passes {passed} of {len(windows)}")


def main(em, work):
    measured = measuring(em)
    waveforms = em / "wang2020_vlf_lf.npz"
    kinds = np.load(waveforms)["kind"]
    rng = np.random.default_rng(1)
    rows = []
    for (types, names), (held_types, held_names) in (FOLDS, FOLDS[::-1]):
        seen = Material.read(waveforms, [em / name for name in names])
        fit(Material(seen.pulses[np.isin(kinds, types)], seen.noise), STEPS, work)
        model = SfericModel(work)
        unseen = Material.read(waveforms, [em / name for name in held_names])
        for pulse_type in held_types:
            material = Material(unseen.pulses[kinds == pulse_type], unseen.noise)
            for kind in list(SHARES) * SCENES:
                scene = material.scene(kind, rng)
                rows.append(
                    (pulse_type, kind, model.probability(scene, RATE_HZ), plain_rule(scene))
                )
        for name in held_names:
            score_recording(em / name, work)
    table = pd.DataFrame(rows, columns=["type", "kind", "cnn", "rule"])
    print((table.cnn >= THRESHOLD).groupby(table.kind).agg(["mean", "size"]))

    def precision(name, **options):
        return average_precision_interval(table[name], table.kind == "near", table.type, **options)

    print(f"AP {precision('cnn')}; rule {precision('rule')}")
    result = Result(
        method="sferic-cnn",
        data="real pulses and noise in simulated flashes, through a simulated receiver",
        simulated=True,
        event="a near flash in half a second",
        metric="average precision",
        score=precision("cnn"),
        baseline="count of pulses at 2 to 4 kHz",
        baseline_score=precision("rule"),
        gain=precision("cnn", minus=table.rule),
        command="python benchmarks/sferics.py",
    )
    write_results(Path(__file__).parent / "results" / "sferics.json", [result], measured)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(DATA / "em", Path(scratch))
