import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from fulmen_core.errors import InputError
from fulmen_hub.console import accounts as module
from fulmen_hub.console.accounts import Accounts, Role
from fulmen_hub.console.sessions import ATTEMPT_WINDOW_S, IDLE_S, Attempts, Sessions
from support.console import PASSWORD
from support.sites import hub_config


@pytest.fixture
def accounts(tmp_path):
    accounts = Accounts(tmp_path)
    accounts.add_user("ana", Role.OPERATOR, PASSWORD)
    return accounts


def test_no_secret_is_kept_and_only_the_owner_reads_the_files(accounts, tmp_path):
    token, link = accounts.add_token("robot", Role.VIEWER), accounts.login_path("ana")
    cookie = Sessions(tmp_path).begin(accounts.read()["ana"])
    files = list(tmp_path.iterdir())
    assert [stat.S_IMODE(path.stat().st_mode) for path in files] == [0o600, 0o600]
    kept = "".join(path.read_text() for path in files)
    assert "$argon2id$" in kept
    assert not any(secret in kept for secret in (PASSWORD, token, link.split("/")[-1], cookie))


def test_a_token_is_no_password_and_a_stored_hash_is_no_token(accounts):
    token = accounts.add_token("robot", Role.VIEWER)
    assert accounts.by_token(token).name == "robot"
    assert accounts.by_password("robot", token) is None
    assert not any(accounts.by_token(account.secret) for account in accounts.read().values())


@pytest.mark.parametrize("name", ["<script>", "=1+1", "a/#", "", " ana", "ana\n", "x" * 65, "ANA"])
def test_names_that_could_mislead_are_refused(accounts, name):
    with pytest.raises(InputError, match=r"cannot be a name|already"):
        accounts.add_user(name, Role.VIEWER, PASSWORD)
    assert list(accounts.read()) == ["ana"]


def test_people_can_have_their_own_names_even_when_added_at_once(accounts):
    names = ["José O'Neil", "li.na@example.org", "李娜", "7"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: accounts.add_user(name, Role.VIEWER, PASSWORD), names))
    assert all(accounts.by_password(name, PASSWORD) for name in names)


@pytest.mark.parametrize(
    "typed", ["josé o'neil ", " JOSÉ  O'NEIL", "Jose\u0301 O\u2019Neil", "José\u00a0O'Neil"]
)
def test_a_name_is_found_however_a_keyboard_types_it(accounts, typed):
    accounts.add_user("José O\u2019Neil ", Role.VIEWER, PASSWORD)
    assert accounts.by_password(typed, PASSWORD).name == "José O'Neil"


def test_two_admins_who_remove_each_other_at_once_leave_one(accounts):
    for name in ("bo", "cy"):
        accounts.add_user(name, Role.ADMIN, PASSWORD)
    with ThreadPoolExecutor(2) as pool:
        removals = [pool.submit(accounts.remove, name) for name in ("bo", "cy")]
    assert sum("last admin" in str(removal.exception()) for removal in removals) == 1
    assert [one.role for one in accounts.read().values()] == [Role.OPERATOR, Role.ADMIN]


def test_a_session_holds_on_both_sides_of_its_own_change_of_password(accounts, tmp_path):
    sessions = Sessions(tmp_path)
    cookie = sessions.begin(accounts.named("ana"))
    for password in (PASSWORD[::-1], PASSWORD):
        new_hash = module.hash_password(password)
        sessions.outlive_change(cookie, accounts.named("ana"), new_hash)
        assert sessions.user(cookie, accounts.read())
        accounts.change("ana", password_hash=new_hash)
        assert Sessions(tmp_path).user(cookie, accounts.read())
    accounts.set_password("ana", PASSWORD)
    assert sessions.user(cookie, accounts.read()) is None


def test_a_damaged_file_is_named_and_left_alone(accounts):
    accounts.path.write_text("{")
    with pytest.raises(InputError, match=r"accounts\.json"):
        accounts.add_token("robot", Role.ADMIN)
    assert [path.read_text() for path in accounts.path.parent.iterdir()] == ["{"]


def test_a_link_works_once_and_expires(accounts, monkeypatch):
    code = accounts.login_path("ana").split("/")[-1]
    assert accounts.by_link(code).name == "ana"
    assert accounts.by_link(code) is None
    monkeypatch.setattr(module, "LINK_LIFETIME_S", -1)
    assert accounts.by_link(accounts.login_path("ana").split("/")[-1]) is None


def test_a_session_outlives_a_restart_but_not_a_logout_or_a_new_password(accounts, tmp_path):
    sessions = Sessions(tmp_path)
    kept, ended = (sessions.begin(accounts.read()["ana"]) for _ in range(2))
    sessions.end(ended)
    restarted = Sessions(tmp_path)
    assert restarted.user(kept, accounts.read()).name == "ana"
    assert restarted.user(ended, accounts.read()) is None
    accounts.set_password("ana", PASSWORD[::-1])
    assert restarted.user(kept, accounts.read()) is None


def test_a_session_ends_only_when_it_lies_idle(accounts, tmp_path, monkeypatch):
    sessions = Sessions(tmp_path / "unwritable")
    cookie, now_s = sessions.begin(accounts.read()["ana"]), module.time.time()
    for idle, lives in ((0.9, True), (0.9, True), (1.1, False)):
        now_s += idle * IDLE_S
        monkeypatch.setattr(module.time, "time", lambda now_s=now_s: now_s)
        assert bool(sessions.user(cookie, accounts.read())) is lives


def test_attempts_are_limited_by_address_and_by_name_for_a_while():
    attempts = Attempts()
    assert sum(attempts.admit("here", "ana", 0) for _ in range(10)) == 5
    assert attempts.admit("there", "ana", 0)
    assert sum(attempts.admit("there", f"name {n}", 0) for n in range(50)) == 29
    assert sum(attempts.admit(f"address {n}", "bo", 0) for n in range(200)) == 100
    assert attempts.admit("here", "ana", ATTEMPT_WINDOW_S + 1)


@pytest.mark.parametrize(
    ("console", "cause"),
    [
        ({"host": "0.0.0.0"}, "unencrypted"),
        ({"cert": "hub.pem"}, "both cert and key"),
        ({"tiles": "https://a.example; script-src */{z}"}, "tiles"),
    ],
)
def test_unsafe_settings_are_refused(console, cause):
    with pytest.raises(InputError, match=cause):
        hub_config(console=console)


def test_the_console_is_on_loopback_by_default():
    assert hub_config().console.address == "http://127.0.0.1:8080"
