import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from fulmen.main import app
from fulmen_core.errors import InputError
from fulmen_models.readers.clips import read_clips
from fulmen_models.sferic.prediction import SfericModel
from fulmen_models.sferic.training import RATE_HZ, Material
from fulmen_models.simulator.sound import thunder
from fulmen_models.thunder.features import mel_power
from fulmen_models.thunder.prediction import ThunderModel
from fulmen_models.thunder.training import folds_by_author

HEADER = "file,label,category,author\n"


def train(*arguments):
    CliRunner().invoke(app, ["train", *map(str, arguments)], catch_exceptions=False)


def hiss(seed):
    return np.random.default_rng(seed).normal(0, 0.05, 40_000)


def test_train_thunder_learns_from_a_folder_of_clips(tmp_path):
    rows = HEADER
    for seed in range(2):
        soundfile.write(tmp_path / f"t{seed}.wav", thunder(4, 8000, seed), 8000)
        soundfile.write(tmp_path / f"r{seed}.wav", hiss(seed), 8000)
        rows += f"t{seed}.wav,lightning,thunder,a\nr{seed}.wav,unknown,rain,b\n"
    (tmp_path / "manifest.csv").write_text(rows)
    train("thunder", tmp_path, "--out", tmp_path / "model", "--steps", 40)
    model = ThunderModel(tmp_path / "model")
    assert model.probability(mel_power(thunder(5, 8000, 9)[:40_000], 8000)) > 0.5
    assert model.probability(mel_power(hiss(9), 8000)) < 0.5


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b.wav,lightning,thunder,me", "line 2.*not a file"),
        ("a.wav,thunder,thunder,me", "line 2.*quiet, unknown, lightning"),
        ("a.wav,lightning,thunder,me", "category rain"),
    ],
)
def test_a_manifest_that_cannot_train_says_why(tmp_path, row, message):
    (tmp_path / "a.wav").touch()
    (tmp_path / "manifest.csv").write_text(f"{HEADER}{row}\n")
    with pytest.raises(InputError, match=message):
        train("thunder", tmp_path, "--out", tmp_path / "model")


def test_no_author_is_in_two_folds_and_each_fold_has_thunder_and_rain(data):
    clips = read_clips(data / "audio")
    placed = list(zip(clips, folds_by_author(clips, 5), strict=True))
    assert len({(clip.author, fold) for clip, fold in placed}) == len({c.author for c in clips})
    assert len({fold for clip, fold in placed if clip.is_thunder}) == 5
    assert len({fold for clip, fold in placed if clip.is_rain}) == 5


def test_train_sferic_learns_from_pulses_and_noise(tmp_path):
    pulses = np.exp(-np.arange(48) / np.array([[1.0], [2.0]]))
    np.savez(tmp_path / "pulses.npz", x=np.pad(pulses, ((0, 0), (8, 0))), sample_rate=48_000)
    soundfile.write(tmp_path / "noise.flac", hiss(0), 16_000)
    files = ["--waveforms", tmp_path / "pulses.npz", "--noise", tmp_path]
    train("sferic", *files, "--out", tmp_path / "model", "--steps", 50)
    model, rng = SfericModel(tmp_path / "model"), np.random.default_rng(5)
    material = Material.read(tmp_path / "pulses.npz", [tmp_path / "noise.flac"])
    near, far = (
        np.mean([model.probability(material.scene(kind, rng), RATE_HZ) for _ in range(20)])
        for kind in ("near", "far")
    )
    assert near > far + 0.3


@pytest.mark.parametrize(
    "arrays",
    [{"x": [[1.0]]}, {"x": [[np.nan]], "sample_rate": 1e6}, {"x": [{}], "sample_rate": 1e6}],
    ids=["no rate", "not finite", "pickled"],
)
def test_bad_waveforms_are_refused(tmp_path, arrays):
    np.savez(tmp_path / "pulses.npz", **arrays)
    with pytest.raises(InputError, match=r"pulses\.npz"):
        Material.read(tmp_path / "pulses.npz", [])
