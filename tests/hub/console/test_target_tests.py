"""An admin's test of one target, against a real hub and servers on loopback."""

import json

from support.console import ConsoleHub
from support.outputs import KEY, Receiver, webhook


def test_an_admin_tries_a_target_saved_or_not_and_learns_what_came_back(tmp_path, mosquitto):
    with Receiver() as good, Receiver(403) as refusing:
        outputs = {"webhook": [webhook("saved", good.url)], "dead_man_url": refusing.url}
        with ConsoleHub(tmp_path, mosquitto, outputs=outputs) as site:
            admin = site.client("admin")

            def tried(client=admin, **target):
                answer = client.post("/api/v1/outputs/test", json=target)
                assert "hidden" not in answer.text
                return answer.status_code, answer.json().get("ok"), answer.json()["detail"]

            assert tried(kind="webhook", name="saved")[:2] == (200, True)
            assert tried(url=good.url.replace("http", "json"))[:2] == (200, True)
            assert tried(url=refusing.url.replace("http", "json")) == (
                200,
                False,
                "The test failed: it answered with error 403.",
            )
            assert "HTTP 403" in tried(kind="webhook", url=refusing.url, key=KEY)[2]
            assert "HTTP 403" in tried(kind="dead_man")[2]
            assert tried(name="saved")[0] == 404
            status, _, detail = tried(kind="webhook", name="saved", url=f"{good.url}/elsewhere")
            assert status == 422 and "give its key again" in detail
            status, _, detail = tried(url="nosuch://hidden")
            assert status == 422 and "one complete Apprise URL" in detail
            assert tried(site.client("operator"), kind="webhook", name="saved")[0] == 403
    notice, message = (json.loads(body) for _, body in good.accepted)
    assert (notice["kind"], notice["state"]) == ("test", None)
    assert message["title"].startswith("TEST") and "Sent by admin" in message["message"]
