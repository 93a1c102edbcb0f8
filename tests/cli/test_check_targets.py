"""What `fulmen check` says of a hub's message targets, which are servers on loopback."""

import json
from pathlib import Path

import pytest

from support.outputs import KEY, Receiver
from support.servers import free_port
from support.setup import fulmen

HUB = Path("hub.toml")


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    HUB.write_text(
        f'site = "cape"\nbroker = {{embedded = true, port = {free_port()}}}\n'
        'zone = [{name = "pad", lat = 28.5, lon = -80.6}]\n'
        'station = [{name = "a", lat = 28.5, lon = -80.6}]\n'
    )
    HUB.chmod(0o600)


def test_a_site_that_would_go_blind_unnoticed_is_warned():
    printed = fulmen("check hub.toml")
    assert "warn  faults: Nobody is told when a sensor or feed fails" in printed
    assert "warn  dead_man: Nothing watches the hub" in printed


def test_a_mistyped_number_is_pointed_out():
    url = "twilio://AC0123:token@15550100000/15550100001/555010"
    HUB.write_text(f'{HUB.read_text()}outputs.notify = [{{name = "crew", url = "{url}"}}]')
    printed = fulmen("check hub.toml")
    assert "notify crew: Twilio, to 1 address; --send-test tries it" in printed
    assert "warn  outputs/crew: The recipient crew has a number" in printed


def test_targets_are_looked_at_and_sent_to_only_when_asked():
    with Receiver() as good, Receiver(500) as failing:
        chat, absent = good.url.replace("http", "json"), f"127.0.0.1:{free_port()}"
        HUB.write_text(f"""{HUB.read_text()}
            [outputs]
            dead_man_url = "{good.url}"
            schedule = [{{name = "days", hours = [{{from = "07:00", to = "19:00"}}]}}]
            sirens = ["gate"]
            siren_schedules = {{gate = "days"}}
            notify = [
                {{name = "chat", url = "{chat}", faults = true, schedule = "days"}},
                {{name = "mail", url = "mailto://{absent}?from=a@example.org&to=b@example.org"}},
            ]
            webhook = [{{name = "hook", url = "{failing.url}", key = "{KEY}"}}]
        """)
        looked = fulmen("check hub.toml")
        assert good.asked == failing.asked == []
        sent = fulmen("check hub.toml --send-test")
    for line in (
        "ok    notify chat: JSON, to 1 address: its server answers",
        "warn  notify mail: E-Mail, to 1 address: cannot connect to its server",
        "ok    dead_man: the monitor: its server answers",
        "warn  fault_hours: Nobody is told of faults from",
        "for every zone, in the hours of days",
        "siren gate: sounds in the hours of days",
    ):
        assert line in looked
    for line in (
        "ok    notify chat: took a test message",
        "FAIL  notify mail: cannot be reached",
        "FAIL  webhook hook: answered HTTP 500",
        "ok    dead_man: took a ping",
    ):
        assert line in sent
    assert json.loads(good.asked[0][1])["title"] == "TEST of lightning messages: cape"
    assert "hidden" not in looked + sent
