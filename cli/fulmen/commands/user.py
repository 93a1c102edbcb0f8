"""`fulmen user`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fulmen.commands.common.lazy import command_app
from fulmen_core.settings import load
from fulmen_hub.console.accounts import Accounts, Role
from fulmen_hub.settings.hub import HubConfig

app = command_app(
    help="Manage the console's users and API tokens. A running hub sees changes at once.",
    no_args_is_help=True,
)

HubConfigOption = Annotated[Path, typer.Option(help="The hub's config file.")]
RoleOption = Annotated[
    Role, typer.Option(help="A viewer sees, an operator acts, an admin adds users.")
]
PasswordStdinOption = Annotated[
    bool, typer.Option("--password-stdin", help="Read the password from standard input.")
]
HUB_TOML = Path("hub.toml")


def _accounts(config: Path) -> Accounts:
    return Accounts(load(HubConfig, config).state_dir)


def _password(piped: bool) -> str:
    if piped:
        return sys.stdin.readline().rstrip("\r\n")
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))


@app.command()
def add(
    name: str,
    role: RoleOption,
    config: HubConfigOption = HUB_TOML,
    piped: PasswordStdinOption = False,
) -> None:
    """Add a user. Their actions are logged under NAME."""
    _accounts(config).add_user(name, role, _password(piped))
    typer.echo(f"Added {name} as {role}", err=True)


@app.command()
def password(
    name: str, config: HubConfigOption = HUB_TOML, piped: PasswordStdinOption = False
) -> None:
    """Change a user's password, which logs them out everywhere and ends a lockout."""
    accounts = _accounts(config)
    accounts.set_password(accounts.named(name).name, _password(piped))


@app.command("role")
def set_role(name: str, role: Role, config: HubConfigOption = HUB_TOML) -> None:
    """Change the role of a user or token."""
    _accounts(config).change(name, role=role)


@app.command()
def token(name: str, role: RoleOption = Role.VIEWER, config: HubConfigOption = HUB_TOML) -> None:
    """Print a new API token. It cannot be shown again."""
    typer.echo(_accounts(config).add_token(name, role))


@app.command()
def link(name: str, config: HubConfigOption = HUB_TOML) -> None:
    """Print a link that logs a user in once, within an hour. It suits a screen with no keyboard."""
    site = load(HubConfig, config)
    typer.echo(site.console.address + Accounts(site.state_dir).login_path(name))


@app.command()
def remove(name: str, config: HubConfigOption = HUB_TOML) -> None:
    """Remove a user or token. What they did stays in the log."""
    _accounts(config).remove(name)


@app.command("list")
def list_accounts(config: HubConfigOption = HUB_TOML) -> None:
    """Print each user and token with its role."""
    for account in _accounts(config).read().values():
        typer.echo(f"{account.name}\t{account.role}\t{'token' if account.is_token else 'user'}")
