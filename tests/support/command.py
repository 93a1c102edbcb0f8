"""Running `fulmen` as a user does."""

import subprocess
import sys

FULMEN = [sys.executable, "-m", "fulmen"]


def run(*arguments, expect=0, **options):
    done = subprocess.run(
        [*FULMEN, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == expect, done.stderr
    return done
