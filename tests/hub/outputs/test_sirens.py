import os

from fulmen_hub.outputs import sirens
from support.command import FULMEN
from support.outputs import LiveHub
from support.servers import Server, wait_for


def test_the_hub_records_what_a_siren_sounded_and_misses_it_when_it_is_gone(
    tmp_path, mosquitto, monkeypatch
):
    config = tmp_path / "siren.toml"
    config.write_text(
        'site = "field"\nname = "gate"\nzone = "pitch"\nhorn_pin = 17\n'
        f"broker.port = {mosquitto.port}\n"
    )
    siren = Server([*FULMEN, "siren", config], env=os.environ | {"GPIOZERO_PIN_FACTORY": "mock"})
    with LiveHub(tmp_path, mosquitto, {"sirens": ["gate"]}) as site:
        site.strike()
        with siren:
            (sounded,) = wait_for(lambda: site.told("gate"))
            siren.process.terminate()
            assert siren.process.wait() == 0
        monkeypatch.setattr(sirens, "SILENT_S", 0)
        assert "is silent" in wait_for(lambda: site.fault("siren/gate"))
    assert (sounded.channel, sounded.status) == ("siren", "delivered")
    assert (sounded.notice.zone, sounded.notice.title) == ("pitch", "Horn: take shelter")
