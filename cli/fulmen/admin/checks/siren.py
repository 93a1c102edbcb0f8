"""Checking a siren's files and link. It is not sounded: use a drill for that."""

from collections.abc import Iterator
from pathlib import Path

from fulmen.admin.checks.broker import each_logged_in, wait
from fulmen.admin.checks.edge import LISTEN_S
from fulmen.admin.checks.files import check_folder, check_secrets, secret_files
from fulmen.admin.checks.levels import siren_levels
from fulmen.admin.checks.verdicts import Verdict, fail, ok
from fulmen_core import topics
from fulmen_edge.siren.config import SirenConfig


def check_siren(config: SirenConfig, path: Path) -> Iterator[Verdict]:
    yield from check_secrets(secret_files(config, path))
    yield check_folder(config.data_dir, 1)
    yield siren_levels(config)
    topic, subject = topics.zone(config.site, config.zone, "state"), f"zone {config.zone}"
    with each_logged_in(config.brokers, [topic]) as (sessions, causes):
        yield from (fail("broker", cause) for cause in causes)
        wait(lambda: all(session.heard(topic) for session in sessions), LISTEN_S)
        for session in sessions:
            where = session.broker.where
            if session.heard(topic):
                yield ok(subject, f"is heard through {where}")
            else:
                yield fail(
                    subject, f"is not heard at {where}: is a hub serving it for {config.site}?"
                )
