from itertools import pairwise

import librosa
import numpy as np
import pytest

from fulmen_models.sferic import features as sferics
from fulmen_models.thunder import features as thunder
from fulmen_models.thunder.prediction import ThunderModel

NOISE = np.random.default_rng(0).normal(0, 0.1, 240_000).astype(np.float32)


def chord(rate_hz, seconds):
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz
    tones = sum(np.sin(2 * np.pi * hz * time_s) for hz in (70, 440, 1900, 3100))
    return (tones * time_s / 50).astype(np.float32)


@pytest.mark.parametrize("rate_hz", [8000, 48_000])
def test_mel_power_matches_librosa(rate_hz):
    size = rate_hz // 16
    expected = librosa.feature.melspectrogram(
        y=NOISE, sr=rate_hz, n_fft=size, hop_length=size // 2, center=False,
        n_mels=40, fmin=16, fmax=4000, htk=True, norm=None,
    ).T / (size / 2) ** 2  # fmt: skip
    error_db = 10 * np.log10(thunder.mel_power(NOISE, rate_hz) / expected)
    assert np.abs(error_db).max() < 0.001


@pytest.mark.parametrize("rate_hz", [11_025, 22_050, 44_100, 96_000])
def test_the_sample_rate_does_not_matter(rate_hz):
    expected = thunder.network_input(thunder.mel_power(chord(16_000, 5), 16_000)[None])
    actual = thunder.network_input(thunder.mel_power(chord(rate_hz, 5), rate_hz)[None])
    assert actual == pytest.approx(expected, abs=0.05)


def test_blocks_of_any_size_give_the_same_frames():
    stream = thunder.MelStream(44_100)
    cuts = [0, 0, 1, 2755, 2756, 2757, 9000, 200_000, len(NOISE)]
    frames = np.concatenate([stream.push(NOISE[start:end]) for start, end in pairwise(cuts)])
    assert frames == pytest.approx(thunder.mel_power(NOISE, 44_100), rel=1e-4)


def test_gain_and_offset_are_no_clue():
    for features in (
        lambda sound: thunder.network_input(thunder.mel_power(sound, 48_000)[None]),
        lambda sound: sferics.network_input(sound[:24_000], 48_000),
    ):
        assert features(NOISE / 2 + 0.3) == pytest.approx(features(NOISE * 5), abs=0.02)


@pytest.mark.parametrize("sound", [0 * NOISE, NOISE, np.sin(np.arange(80_000) * np.pi / 160)])
def test_silence_hiss_and_hum_are_not_thunder(sound):
    assert ThunderModel().probability(thunder.mel_power(sound[:80_000], 16_000)) < 0.1
