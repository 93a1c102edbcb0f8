import csv

import numpy as np
import pytest
import soundfile

from fulmen_core.errors import InputError
from fulmen_models.readers import sound as recordings
from fulmen_models.simulator.sound import microphone
from fulmen_models.thunder.prediction import ThunderModel
from support.command import run
from support.sound import HERE, flashes_at


def storm(rate_hz, seconds=20):
    """Rain, with thunder from 10 s on."""
    return microphone(flashes_at((1.3, 3)), HERE, rate_hz).read(0, round(seconds * rate_hz))


def test_any_rate_format_and_channel_count(tmp_path):
    stereo = storm(44_100)
    files = {
        "a, b.wav": (storm(8000), 8000),
        "opposed.flac": (np.column_stack([stereo, -stereo]), 44_100),
        "third.ogg": (np.outer(storm(22_050), [0, 0, 1]), 22_050),
        "lossy.mp3": (storm(48_000), 48_000),
    }
    for name, (sound, rate_hz) in files.items():
        soundfile.write(tmp_path / name, sound, rate_hz)
    rows = list(csv.DictReader(run("predict", "thunder", *files, cwd=tmp_path).stdout.splitlines()))
    assert list(rows[0]) == ["file", "start_s", "probability"]
    for name in files:
        chance = {float(r["start_s"]): float(r["probability"]) for r in rows if r["file"] == name}
        assert max(chance[start_s] for start_s in range(5)) < 0.2
        assert chance[9] > 0.8


@pytest.mark.parametrize(
    ("seconds", "starts"), [(0.01, [0]), (2, [0]), (5, [0]), (6, [0, 1]), (7.5, [0, 1, 2, 2.5])]
)
def test_windows_reach_the_end_of_any_file(tmp_path, seconds, starts):
    soundfile.write(tmp_path / "a.wav", storm(8000, seconds), 8000)
    assert [start_s for start_s, _ in ThunderModel().scan(tmp_path / "a.wav")] == starts


def test_a_long_file_is_read_in_pieces_to_the_same_effect(tmp_path, monkeypatch):
    soundfile.write(tmp_path / "a.wav", storm(8000, 16.3), 8000)
    whole = np.array(list(ThunderModel().scan(tmp_path / "a.wav")))
    monkeypatch.setattr(recordings, "_BLOCK_SAMPLES", 777)
    assert np.array(list(ThunderModel().scan(tmp_path / "a.wav"))) == pytest.approx(whole, abs=1e-4)


@pytest.mark.parametrize(
    ("sound", "rate_hz", "message"),
    [
        ([], 8000, "no samples"),
        ([0] * 4000 + [np.nan], 8000, "at 0.500 s: a sample is nan"),
        ([0] * 100, 20, "20 Hz"),
    ],
)
def test_a_file_that_cannot_be_judged_gets_no_probability(tmp_path, sound, rate_hz, message):
    soundfile.write(tmp_path / "a.wav", np.array(sound, float), rate_hz, "FLOAT")
    with pytest.raises(InputError, match=message):
        next(ThunderModel().scan(tmp_path / "a.wav"))


def test_a_file_that_is_not_sound_is_named(tmp_path):
    (tmp_path / "notes.wav").write_text("no sound here")
    assert "notes.wav" in run("predict", "thunder", tmp_path / "notes.wav", expect=1).stderr


def test_real_thunder_outranks_real_rain(data):
    """A check on the shipped weights, which have heard these clips."""
    clips = data / "audio" / "cdda"
    assert max(p for _, p in ThunderModel().scan(clips / "thunder_far.ogg")) > 0.8
    assert max(p for _, p in ThunderModel().scan(clips / "heavyrain.ogg")) < 0.5
