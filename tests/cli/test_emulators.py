import math

import pytest

from fulmen.emulation.devices import Efm100, Ld250, SerialLine
from fulmen_core.clock import system_clock
from fulmen_core.errors import InputError
from fulmen_core.parsers import efm100, ld250
from fulmen_edge.drivers.efm100 import Efm100Settings
from support.stations import running


@pytest.mark.parametrize(
    ("orders", "field"),
    [([], 130), (["-2 kv/m"], -2000), (["fault"], math.nan), (["2 kv/m", "fault", "fair"], 130)],
)
def test_the_mill_obeys(orders, field):
    mill = Efm100()
    for order in orders:
        mill.obey(order)
    assert efm100.parse(mill.sentence())[0] == pytest.approx(field, abs=100, nan_ok=True)


def test_the_detector_reports_a_strike_once():
    detector = Ld250()
    detector.obey("5 mi")
    strike, status = detector.sentence().splitlines(keepends=True)
    assert ld250.parse(strike).range_km == pytest.approx(8.05, abs=0.01)
    assert detector.sentence() == status


@pytest.mark.parametrize(("device", "order"), [(Efm100, "fair"), (Ld250, "5 km")])
def test_every_start_gives_the_same_sentences(device, order):
    def sentences(emulator):
        return [emulator.obey(order) or emulator.sentence() for _ in range(20)]

    first = sentences(device())
    assert first == sentences(device()) and len(set(first)) > 1


def test_a_driver_loses_an_unplugged_port_and_finds_it_again(tmp_path):
    port = tmp_path / "mill"
    port.symlink_to(tmp_path / "left by a killed emulator")
    line, settings = SerialLine(port), Efm100Settings(driver="efm100", port=str(port))

    def talk(stop):
        while not stop.wait(0.01):
            line.send(efm100.sentence(130))

    for _ in range(2):
        line.plug()
        stream = settings.stream(system_clock, None)
        with running(talk):
            assert next(filter(None, stream))[0].field_v_per_m == 130
        line.unplug()
        with pytest.raises(InputError, match="no device answers"):
            list(stream)
    assert not port.is_symlink()


def test_a_file_is_never_replaced_by_a_port(tmp_path):
    (tmp_path / "mill").write_text("mine")
    line = SerialLine(tmp_path / "mill")
    with pytest.raises(InputError, match="is there already"):
        line.plug()
    line.unplug()
    assert (tmp_path / "mill").read_text() == "mine"
