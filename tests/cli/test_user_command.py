import pytest
from typer.testing import CliRunner

from fulmen.main import app
from fulmen_core.errors import InputError
from fulmen_hub.console.accounts import Accounts
from support.console import PASSWORD
from support.in_process import fulmen


@pytest.fixture
def accounts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hub.toml").write_text('site = "s"\n[[zone]]\nname = "z"\nlat = 1\nlon = 2\n')
    return Accounts(tmp_path / "data" / "sites" / "s")


def typing(text, *arguments):
    done = CliRunner().invoke(app, ["user", *arguments], input=text, catch_exceptions=False)
    assert done.exit_code == 0
    assert PASSWORD not in done.output


def test_users_and_tokens_from_first_to_last(accounts):
    typing(f"{PASSWORD}\n{PASSWORD}\n", "add", "ana", "--role", "viewer")
    typing(f" {PASSWORD} \r\n", "password", "ana", "--password-stdin")
    assert accounts.by_password("ana", f" {PASSWORD} ")
    assert not accounts.by_password("ana", PASSWORD)
    token = fulmen("user", "token", "robot").strip()
    fulmen("user", "role", "ana", "operator")
    assert fulmen("user", "list") == "ana\toperator\tuser\nrobot\tviewer\ttoken\n"
    assert accounts.by_link(fulmen("user", "link", "ana").strip().split("/enter/")[1])
    assert accounts.by_token(token)
    fulmen("user", "remove", "robot")
    assert not accounts.by_token(token)


def test_the_last_admin_who_can_log_in_stays(accounts):
    typing(f"{PASSWORD}\n", "add", "ana", "--role", "admin", "--password-stdin")
    fulmen("user", "token", "robot", "--role", "admin")
    for command in (("remove", "ana"), ("role", "Ana", "operator")):
        with pytest.raises(InputError, match="ana is the last admin who can log in"):
            fulmen("user", *command)
    typing(f"{PASSWORD}\n", "add", "bo", "--role", "admin", "--password-stdin")
    fulmen("user", "remove", "ana")
    assert list(accounts.read()) == ["robot", "bo"]


def test_mistakes_are_explained(accounts):
    with pytest.raises(InputError, match="10 to 256 characters"):
        typing("short\n", "add", "ana", "--role", "admin", "--password-stdin")
    with pytest.raises(InputError, match="no user or token called 'ana'"):
        fulmen("user", "remove", "ana")
    assert accounts.read() == {}
