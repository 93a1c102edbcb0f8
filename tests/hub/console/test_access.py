import re

import pytest

from fulmen_hub.console.accounts import Role
from fulmen_hub.console.app import create_api
from fulmen_hub.console.routes import monitoring, pages, reports
from support.console import PASSWORD, ConsoleHub
from support.needs import ROOT
from support.servers import Mosquitto

_DESCRIBED = create_api().openapi()["paths"]
ROUTES = [
    *((method.upper(), path) for path, methods in _DESCRIBED.items() for method in methods),
    *(
        (method, route.path)
        for routes in (reports, monitoring, pages)
        for route in routes.router.routes
        for method in route.methods
        if route.path not in _DESCRIBED
    ),
]
OPEN = {
    ("GET", "/login"),
    ("GET", "/enter/{code}"),
    ("GET", "/healthz"),
    ("POST", "/api/v1/session"),
}
GUARDED = [route for route in ROUTES if route not in OPEN]
THUNDER = {"kind": "thunder_heard"}


def least_role(path):
    if re.match("/api/v1/(accounts|settings|outputs)", path):
        return "admin"
    return "operator" if "/actions" in path else "viewer"


def ask(client, method, path, **options):
    return client.request(method, re.sub(r"\{.*\}", "strikes", path), json={}, **options)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("access")
    with Mosquitto(folder) as broker, ConsoleHub(folder, broker) as site:
        yield site


@pytest.mark.parametrize(("method", "path"), GUARDED)
def test_every_route_needs_a_login(site, method, path):
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Basic ?x"}):
        answer = ask(site.client(), method, path, headers=headers)
        assert answer.status_code == 401 or answer.headers["Location"].startswith("/login")


@pytest.mark.parametrize("role", Role)
def test_every_route_needs_its_role(site, role):
    token = site.accounts.add_token(f"{role} robot", role)
    client = site.client()
    client.headers["Authorization"] = f"Bearer {token}"
    for method, path in GUARDED:
        status = ask(client, method, path).status_code
        assert status < 500 and status != 401, path
        assert (status != 403) == role.includes(Role(least_role(path))), path


def test_every_change_from_a_page_needs_its_csrf_token(site):
    client, other = site.client("admin"), site.client("admin")
    for token in ("", other.headers["X-CSRF-Token"]):
        client.headers["X-CSRF-Token"] = token
        changes = [route for route in GUARDED if route[0] != "GET"]
        assert {ask(client, *route).status_code for route in changes} == {403}


def test_another_sites_form_cannot_log_in(site):
    body = f'{{"name": "admin", "password": "{PASSWORD}"}}'
    for headers in ({"Content-Type": "text/plain"}, {}):
        answer = site.client().post("/api/v1/session", content=body, headers=headers)
        assert answer.status_code == 422
        assert PASSWORD not in answer.text


def test_basic_authentication_only_reads(site):
    login = "any", site.accounts.add_token("reader", Role.ADMIN)
    assert site.client().get("/cap/feed.atom").headers["WWW-Authenticate"].startswith("Basic")
    assert b"<feed" in site.client().get("/cap/feed.atom", auth=login).content
    assert site.client().post("/api/v1/actions", json=THUNDER, auth=login).status_code == 401


def test_guessing_stops_after_five_tries(site):
    site.accounts.add_user("guessed", Role.VIEWER, PASSWORD)
    answers = [
        site.client().post("/api/v1/session", json={"name": "guessed", "password": password})
        for password in [*"abcde", PASSWORD]
    ]
    assert [answer.status_code for answer in answers] == [401] * 5 + [429]
    assert site.client("viewer").get("/api/v1/status").is_success


def test_a_session_is_hidden_from_scripts_and_ends_at_logout(site):
    client = site.client()
    answer = client.post("/api/v1/session", json={"name": "viewer", "password": PASSWORD})
    assert "HttpOnly" in answer.headers["Set-Cookie"]
    copy = {"Cookie": answer.headers["Set-Cookie"].split(";")[0]}
    page = site.client().get("/", headers=copy)
    assert page.headers["Cache-Control"] == "no-store"
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    token = client.get("/api/v1/session").json()["csrf_token"]
    client.delete("/api/v1/session", headers={"X-CSRF-Token": token}).raise_for_status()
    assert site.client().get("/api/v1/status", headers=copy).status_code == 401


def test_an_admins_changes_take_effect_at_once(site):
    admin = site.client("admin")
    new = {"name": "Bo Li", "role": "admin", "password": PASSWORD}
    assert admin.post("/api/v1/accounts", json=new).json()["token"] is None
    bo = site.client("Bo Li")
    assert "secret" not in bo.get("/api/v1/accounts").raise_for_status().text
    admin.patch("/api/v1/accounts/Bo Li", json={"role": "viewer"}).raise_for_status()
    assert bo.get("/api/v1/accounts").status_code == 403
    assert admin.delete("/api/v1/accounts/admin").status_code == 409
    admin.delete("/api/v1/accounts/Bo Li").raise_for_status()
    assert bo.get("/api/v1/status").status_code == 401


def test_a_new_password_needs_the_old_one_and_ends_other_sessions(site):
    site.accounts.add_user("cy", Role.VIEWER, PASSWORD)
    here, there = site.client("cy"), site.client("cy")
    for old, status in (("wrong", 403), (PASSWORD, 204)):
        change = {"old": old, "new": PASSWORD[::-1]}
        assert here.put("/api/v1/session/password", json=change).status_code == status
    assert [one.get("/api/v1/status").status_code for one in (here, there)] == [200, 401]


def test_a_link_logs_in_one_browser(site):
    path = site.accounts.login_path("viewer")
    assert site.client().get(f"{path}?kiosk=1", follow_redirects=True).url.path == "/kiosk"
    assert site.client().get(path).status_code == 401


def test_a_huge_request_is_refused(site):
    login = {"name": "x" * 100_000, "password": ""}
    assert site.client().post("/api/v1/session", json=login).status_code == 413


def test_the_api_is_documented(site):
    described = site.client("viewer").get("/api/v1/openapi.json").json()["paths"]
    manual = (ROOT / "docs" / "rest.md").read_text()
    for path in described:
        assert path.removeprefix("/api/v1/").split("{")[0].rstrip("/") in manual
    assert len(described) > 20
