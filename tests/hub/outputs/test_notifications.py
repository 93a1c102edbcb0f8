"""A whole hub telling real servers on loopback."""

import json
import logging
import sqlite3
from contextlib import closing

import pytest
from pydantic import SecretStr

from fulmen_hub.outputs import dead_man
from fulmen_hub.sending import senders
from support.mail import mail_server
from support.outputs import KEY, LiveHub, Receiver, examples, webhook
from support.servers import free_port, wait_for


@pytest.fixture
def smtp():
    with mail_server() as server:
        yield server


def test_a_storm_reaches_mail_and_a_signed_webhook_past_targets_that_hang_or_fail(
    tmp_path, mosquitto, smtp, caplog, monkeypatch
):
    caplog.set_level(logging.DEBUG)
    # So that only a thread of its own can get a notice past the hung target.
    monkeypatch.setattr(senders, "TIMEOUT_S", 600)
    with Receiver(None) as hung, Receiver(500) as failing, Receiver() as good:
        mail = f"mailto://127.0.0.1:{smtp.port}?from=hub@example.org&to=crew@example.org"
        outputs = {
            "notify": [
                {"name": "chat", "url": failing.url.replace("http", "json")},
                {"name": "crew", "url": mail},
            ],
            "webhook": [
                webhook("hung", hung.url),
                webhook("failing", failing.url),
                webhook("absent", f"http://127.0.0.1:{free_port()}/hidden-token"),
                webhook("good", good.url),
            ],
        }
        with LiveHub(tmp_path, mosquitto, outputs, title="Park\nBcc: x@example.org") as site:
            site.calm()
            site.act("thunder_heard", by="<script>")
            wait_for(lambda: hung.asked and good.kinds == ["warning"] and smtp.handler.mails)
            wait_for(lambda: site.fault("outputs/failing") == "answered HTTP 500")
            wait_for(lambda: site.fault("outputs/chat") and site.fault("outputs/absent"))
            faults = dict(site.hub.view.faults)
            site.calm()
            delivered = [("warning", "delivered"), ("clear", "delivered")]
            wait_for(lambda: site.results("good") == site.results("crew") == delivered)
            failing.status = 200
            wait_for(lambda: site.results("failing") == [("warning", "superseded"), delivered[1]])
            wait_for(lambda: not site.fault("outputs/failing"))

    warning, clear = smtp.handler.mails
    assert warning["Subject"] == "LIGHTNING WARNING: pitch, Park Bcc: x@example.org"
    assert clear["Subject"].startswith("All clear") and warning["Bcc"] is None
    parts = {part.get_content_type(): part for part in warning.walk()}
    assert "<script> heard thunder" in parts["text/plain"].get_content()
    assert "text/html" not in parts or "<script>" not in parts["text/html"].get_content()

    headers, body = good.accepted[0]
    guide = {}
    exec(*examples("outputs.md", "python"), guide)
    assert guide["is_genuine"](KEY.encode(), headers, body)
    assert not guide["is_genuine"](KEY.encode(), headers, body.replace(b"warning", b"clear"))
    assert json.loads(body)["state"]["level"] == "warning"

    stored = b"".join(path.read_bytes() for path in tmp_path.glob("fulmen.db*"))
    assert b"LIGHTNING WARNING" in stored
    for secret in ("hidden-token", KEY):
        assert secret not in caplog.text + str(faults) and secret.encode() not in stored


def test_a_target_that_never_answers_times_out(monkeypatch):
    monkeypatch.setattr(senders, "TIMEOUT_S", 0.2)
    with Receiver(None) as hung:
        url = SecretStr(hung.url)
        assert senders.request("POST", url) == "did not answer within 0.2 s"


def test_a_successor_sends_the_pending_warning_and_only_an_earned_all_clear(
    tmp_path, mosquitto, database_url
):
    with Receiver(503) as late, Receiver() as prompt:
        outputs = {"webhook": [webhook("late", late.url), webhook("prompt", prompt.url)]}
        with LiveHub(tmp_path, mosquitto, outputs, database=database_url) as first:
            first.calm()
            first.strike()
            wait_for(lambda: late.asked and first.results("prompt") == [("warning", "delivered")])
        late.status = 200
        hour_later_s = first.now_s + 3600
        with LiveHub(tmp_path, mosquitto, outputs, hour_later_s, database=database_url) as second:
            wait_for(lambda: second.results("late") == [("warning", "delivered")])
            assert second.told("late")[0].finished_s == hour_later_s
            assert late.kinds == prompt.kinds == ["warning"]
            second.calm()
            wait_for(lambda: late.kinds == prompt.kinds == ["warning", "clear"])


def test_a_warning_goes_out_while_the_database_is_down_and_is_recorded_later(tmp_path, mosquitto):
    with (
        Receiver() as hook,
        LiveHub(tmp_path, mosquitto, {"webhook": [webhook(url=hook.url)]}) as site,
    ):
        site.calm()
        with closing(sqlite3.connect(tmp_path / "fulmen.db", timeout=60)) as squatter:
            squatter.execute("BEGIN EXCLUSIVE")
            site.strike()
            wait_for(lambda: hook.kinds == ["warning"])
            assert site.told("hook") == []
        wait_for(lambda: site.results("hook") == [("warning", "delivered")])


def test_a_hub_that_starts_without_its_database_still_warns(tmp_path, mosquitto, monkeypatch):
    monkeypatch.setattr("fulmen_hub.runtime.hub.OPENING_S", 0)
    monkeypatch.setattr("fulmen_hub.outputs.notifier.HISTORY_PATIENCE_S", 0)
    database = f"postgresql://fulmen@127.0.0.1:{free_port()}/absent"
    with Receiver() as hook:
        outputs = {"webhook": [webhook(url=hook.url)]}
        site = LiveHub(tmp_path, mosquitto, outputs, database=database)
        with site.hub:
            site.strike()
            wait_for(lambda: site.step() or hook.kinds == ["warning"])
            assert "database" in site.hub.problem


def test_nothing_is_said_while_another_hub_may_be_speaking(tmp_path, mosquitto):
    with (
        Receiver() as hook,
        LiveHub(tmp_path, mosquitto, {"webhook": [webhook(url=hook.url)]}) as site,
    ):
        site.calm()
        site.lead.speaking = False
        site.strike()
        assert not hook.closed.wait(0.7) and hook.asked == []
        site.lead.speaking = True
        wait_for(lambda: hook.kinds == ["warning"])


def test_the_dead_man_ping_stops_when_the_rules_do(tmp_path, mosquitto, monkeypatch):
    monkeypatch.setattr(dead_man, "EVERY_S", 0)
    monkeypatch.setattr(dead_man, "LOOK_EVERY_S", 0.05)
    with Receiver() as monitor, LiveHub(tmp_path, mosquitto, {"dead_man_url": monitor.url}) as site:
        wait_for(lambda: len(monitor.asked) > 1)
        with site.stalled():
            before = len(monitor.asked)
            monitor.closed.wait(0.7)
            # One may have been on its way.
            assert len(monitor.asked) <= before + 1
        monitor.status = 404
        wait_for(lambda: site.fault("dead_man") == "the monitor answered HTTP 404")
