"""Changes to accounts while people are logged in to a real hub."""

import pytest

from fulmen_hub.console.accounts import Role
from support.console import PASSWORD, ConsoleHub
from support.servers import Mosquitto

NEW_PASSWORD = PASSWORD[::-1]
ACKNOWLEDGE = {"kind": "acknowledge"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("accounts")
    with Mosquitto(folder) as broker, ConsoleHub(folder, broker) as site:
        yield site


def log_in(client, name, password=PASSWORD):
    return client.post("/api/v1/session", json={"name": name, "password": password}).status_code


def test_a_change_to_an_account_that_has_changed_since_it_was_listed_is_refused(site):
    admin = site.client("admin")
    new = {"name": "dee ", "role": "operator", "password": PASSWORD}
    seen = {"version": admin.post("/api/v1/accounts", json=new).json()["version"]}
    path = "/api/v1/accounts/dee"
    admin.patch(path, params=seen, json={"role": "viewer"}).raise_for_status()
    stale = admin.patch(path, params=seen, json={"role": "operator", "password": NEW_PASSWORD})
    assert stale.status_code == admin.delete(path, params=seen).status_code == 409
    assert "now viewer" in stale.json()["detail"]
    assert log_in(site.client(), "dee") == 204
    admin.patch(path, json={"password": NEW_PASSWORD}).raise_for_status()
    assert site.accounts.named("dee").role is Role.VIEWER


def test_a_token_cannot_remove_or_demote_the_last_admin(site):
    robot, path = site.client(), "/api/v1/accounts/admin"
    robot.headers["Authorization"] = f"Bearer {site.accounts.add_token('robot', Role.ADMIN)}"
    demotion = {"role": "viewer", "password": NEW_PASSWORD}
    for answer in (robot.delete(path), robot.patch(path, json=demotion)):
        assert answer.status_code == 409
        assert "last admin" in answer.json()["detail"]
    assert site.client("admin").get("/api/v1/accounts").is_success


def test_an_admin_cannot_skip_their_old_password_by_spelling_their_name_otherwise(site):
    answer = site.client("admin").patch("/api/v1/accounts/ADMIN", json={"password": NEW_PASSWORD})
    assert answer.status_code == 409


def test_a_second_tab_can_act_after_a_new_password_and_after_a_new_login(site):
    site.accounts.add_user("eli", Role.OPERATOR, PASSWORD)
    tab, second_tab, elsewhere = site.client("eli"), site.client(), site.client("eli")
    second_tab.cookies, second_tab.headers = tab.cookies, tab.headers
    change = {"old": PASSWORD, "new": NEW_PASSWORD}
    tab.put("/api/v1/session/password", json=change).raise_for_status()
    assert second_tab.post("/api/v1/actions", json=ACKNOWLEDGE).is_success
    assert log_in(tab, "eli", NEW_PASSWORD) == 204
    assert second_tab.post("/api/v1/actions", json=ACKNOWLEDGE).is_success
    assert elsewhere.get("/api/v1/status").status_code == 401


def test_a_name_may_be_typed_in_any_case_and_with_spaces(site):
    client = site.client("Operator ")
    assert client.post("/api/v1/actions", json=ACKNOWLEDGE).json()["by"] == "operator"


def test_every_spelling_counts_towards_one_lockout_and_a_reset_lifts_it(site):
    site.accounts.add_user("fay", Role.VIEWER, PASSWORD)
    admin, client = site.client("admin"), site.client()
    resets = (
        lambda: admin.patch("/api/v1/accounts/fay", json={"password": PASSWORD}),
        # As `fulmen user password` does it, unknown to the hub.
        lambda: site.accounts.set_password("fay", PASSWORD),
    )
    for reset in resets:
        for name in ("fay", "Fay", "FAY", "fay ", " fay"):
            assert log_in(client, name, "wrong") == 401
        assert log_in(client, "fay") == 429
        reset()
        assert log_in(client, "fay") == 204
