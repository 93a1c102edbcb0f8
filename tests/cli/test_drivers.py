"""The mills that need no hardware, as a config names them."""

import itertools

import pytest

from fulmen.emulation import drivers
from fulmen.emulation.edge_config import load_edge
from fulmen_core.clock import Instant
from fulmen_core.errors import InputError


@pytest.fixture
def play(tmp_path, monkeypatch):
    monkeypatch.setattr(drivers, "_POLL_S", 0)

    def samples(sensor, seconds):
        path = tmp_path / "edge.toml"
        path.write_text(f'site = "s"\nstation = "a"\n[[sensor]]\n{sensor}')
        ticks = (Instant(time_s, time_s) for time_s in itertools.count(0, 10))
        stream = load_edge(path).sensors[0].build(None).stream(ticks.__next__)
        return [sample for batch in itertools.islice(stream, seconds // 10) for sample in batch]

    return samples


@pytest.mark.parametrize(("weather", "warns"), [("storm", True), ("fair", False)])
def test_the_simulator(play, weather, warns):
    samples = play(f'driver = "simulator"\nweather = "{weather}"', 900)
    assert len(samples) == pytest.approx(9000, abs=2)
    assert (max(abs(sample.field_v_per_m) for sample in samples) > 1500) == warns


def test_a_recording_plays_once_at_its_own_pace(play, tmp_path):
    rows = [f"2020-01-01T00:0{n}:00Z,{name},{n}00" for n in (1, 2, 3) for name in "xy"]
    (tmp_path / "log.csv").write_text("\n".join(["time,station,field_v_per_m", *rows, ""]))
    sensor = 'driver = "recording"\npath = "log.csv"\n'
    samples = play(sensor + 'mill = "y"', 600)
    assert [sample[:2] for sample in samples] == [(0, 100), (60, 200), (120, 300)]
    with pytest.raises(InputError, match="set mill to one of x, y"):
        play(sensor, 10)
