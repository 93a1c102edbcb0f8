"""The manual's SMS example, through Apprise's own Twilio code to a stand-in on loopback."""

import base64
import json
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import pytest

from fulmen_hub.messages.progress import Progress
from fulmen_hub.outputs import notice_queue
from fulmen_hub.sending.last_texts import LastTexts
from fulmen_hub.sending.senders import send
from fulmen_hub.settings.outputs import OutputSettings, Recipient
from fulmen_hub.status.told import who_was_told
from support.mail import mail_server
from support.office import Office
from support.outputs import WARNING_KM, LiveHub, Receiver, examples
from support.servers import wait_for

GOOD, BAD = "+15550100001", "+15550100002"
WARNED, CLEARED = ("warning", "delivered"), ("clear", "delivered")


class Twilio(BaseHTTPRequestHandler):
    """It takes a message as Twilio's Messages resource does, and refuses the numbers in `bad`."""

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode()))
        login = base64.b64decode(self.headers["authorization"].split()[1]).decode()
        self.server.asked.append(form | {"path": self.path, "login": login})
        self.server.on_request()
        refused = form["To"] in self.server.bad
        self.send_response(400 if refused else 201)
        self.end_headers()
        self.wfile.write(
            json.dumps({"code": 21211, "message": form["To"]} if refused else {}).encode()
        )

    def log_message(self, *_):
        pass


@pytest.fixture
def twilio(monkeypatch):
    from apprise.plugins.twilio import NotifyTwilio

    with ThreadingHTTPServer(("127.0.0.1", 0), Twilio) as server:
        server.asked, server.bad, server.on_request = [], {BAD}, lambda: None
        server.texts = lambda to: [form["Body"] for form in server.asked if form["To"] == to]
        here = f"http://127.0.0.1:{server.server_port}"
        url = NotifyTwilio.notify_sms_url.replace("https://api.twilio.com", here)
        assert url.startswith(here)
        monkeypatch.setattr(NotifyTwilio, "notify_sms_url", url)
        monkeypatch.setattr(NotifyTwilio, "request_rate_per_sec", 0)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def outputs():
    (example,) = (text for text in examples("messages.md", "toml") if "twilio://" in text)
    return tomllib.loads(example)["outputs"]


def test_each_number_is_texted_once_and_only_the_bad_one_is_tried_again(
    tmp_path, mosquitto, twilio, outputs, monkeypatch, caplog
):
    monkeypatch.setattr(notice_queue, "LONGEST_RETRY_S", 0.05)
    with LiveHub(tmp_path, mosquitto, outputs) as site:
        site.calm()
        site.strike()
        wait_for(lambda: len(twilio.texts(BAD)) > 3 and site.told("coaches")[0].problem)
        assert wait_for(lambda: site.fault("outputs/coaches")) == (
            "answered with error 21211 for address 2 of 2"
        )
    tries = len(twilio.texts(BAD))
    with LiveHub(tmp_path, mosquitto, outputs, site.now_s) as site:
        wait_for(lambda: len(twilio.texts(BAD)) > tries)
        twilio.bad.clear()
        wait_for(lambda: site.results("coaches") == [("warning", "delivered")])
        twilio.bad.add(BAD)
        site.calm()
        told = wait_for(lambda: [one for one in who_was_told(site.told("coaches")) if one.missed])
    warning, clear = twilio.texts(GOOD)
    assert warning.startswith("LIGHTNING WARNING: pitch, field\r\nTake shelter now.")
    assert clear.startswith("All clear")
    assert told[0].words.startswith(
        "NOT ALL REACHED so far: answered with error 21211 for address 2"
    )
    account, token = outputs["notify"][0]["url"].split("/")[2].split("@")[0].split(":")
    first = twilio.asked[0]
    assert (first["path"], first["login"], first["From"]) == (
        f"/2010-04-01/Accounts/{account}/Messages.json",
        f"{account}:{token}",
        "+15550100000",
    )
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("fulmen.db*"))
    for secret in (token, GOOD[1:], BAD[1:]):
        assert secret not in caplog.text and secret.encode() not in stored


def test_a_number_on_two_lists_or_on_an_edited_one_gets_each_text_once(
    tmp_path, mosquitto, twilio, outputs
):
    (coaches,), third = outputs["notify"], "+15550100003"
    trainers = coaches | {"name": "trainers", "url": coaches["url"].replace(f"/{BAD[1:]}", "")}
    longer = coaches | {"url": coaches["url"].replace(GOOD[1:], f"{third[1:]}/{GOOD[1:]}")}
    twilio.bad.clear()
    with LiveHub(tmp_path, mosquitto, {"notify": [coaches, trainers]}) as site:
        site.calm()
        site.strike()
        wait_for(lambda: site.results("coaches") == site.results("trainers") == [WARNED])
        site.calm(300)
        edited = OutputSettings(notify=[longer, trainers])
        site.hub.reconfigure(site.hub.config.model_copy(update={"outputs": edited})).result(60)
        wait_for(lambda: site.results("coaches") == [WARNED] * 2)
        site.calm()
        wait_for(lambda: site.results("coaches")[-1] == site.results("trainers")[-1] == CLEARED)
    for number in (GOOD, BAD, third):
        assert [text.partition(":")[0] for text in twilio.texts(number)] == [
            "LIGHTNING WARNING",
            "All clear",
        ]


@pytest.fixture
def warning():
    office = Office(person=True)
    office.wait(1, km=WARNING_KM)
    return office.heard[0]


def test_each_piece_of_a_split_text_goes_to_each_number_once(twilio, outputs, warning):
    (table,) = outputs["notify"]
    recipient = Recipient(name="coaches", url=f"{table['url']}?overflow=split")
    warning, progress = warning.model_copy(update={"text": warning.text * 2}), Progress()
    assert send(recipient, warning, progress)
    twilio.bad.clear()
    assert send(recipient, warning, progress) is None
    pieces = twilio.texts(GOOD)
    assert len(pieces) == len(set(pieces)) > 1 and set(twilio.texts(BAD)) == set(pieces)


def test_a_message_that_is_called_off_goes_to_no_further_number(twilio, outputs, warning):
    progress = Progress()
    twilio.on_request = lambda: setattr(progress, "called_off", True)
    send(Recipient(**outputs["notify"][0]), warning, progress)
    assert ([form["To"] for form in twilio.asked], progress.cut_short) == ([GOOD], True)
    assert progress.tried == 2


def test_a_number_that_one_list_failed_to_reach_is_tried_by_the_other(twilio, outputs, warning):
    (table,), shared = outputs["notify"], LastTexts()
    assert send(Recipient(**table), warning, Progress(), shared)
    twilio.bad.clear()
    assert send(Recipient(**table | {"name": "b"}), warning, Progress(), shared) is None
    assert (len(twilio.texts(GOOD)), len(twilio.texts(BAD))) == (1, 2)


def test_only_an_address_that_surely_has_a_text_is_skipped(warning, monkeypatch):
    """ClickSend knows a number by its place in the list, and a mail's copies go unnamed."""
    from apprise.plugins.clicksend import NotifyClickSend

    shared = LastTexts()
    with Receiver() as clicksend, mail_server() as smtp:
        monkeypatch.setattr(NotifyClickSend, "notify_url", clicksend.url)
        monkeypatch.setattr(NotifyClickSend, "request_rate_per_sec", 0)
        mail = f"mailto://127.0.0.1:{smtp.port}?mode=insecure&from=hub@example.org&to=a@example.org"
        urls = [f"clicksend://u:k@{GOOD[1:]}", f"clicksend://u:k@{BAD[1:]}/{GOOD[1:]}"]
        urls += [mail, f"{mail},b@example.org", f"{mail}&cc=c@example.org"]
        for number, url in enumerate(urls):
            recipient = Recipient(name=f"list-{number}", url=url)
            assert send(recipient, warning, Progress(), shared) is None
    assert [json.loads(body)["messages"][0]["to"] for _, body in clicksend.accepted] == [GOOD, BAD]
    assert [(one["To"][0], one["Cc"]) for one in smtp.handler.mails] == [
        ("a", None),
        ("b", None),
        ("a", "c@example.org"),
    ]
