"""Running `fulmen` in the test's own process, which has the heavy libraries loaded already."""

from typer.testing import CliRunner

from fulmen.main import app


def fulmen(*arguments):
    """Its standard output. Bad input raises `InputError`."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout
