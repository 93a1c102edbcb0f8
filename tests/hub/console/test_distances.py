"""The console measures to a flash as the rules do."""

import pytest

from fulmen_core.clock import to_datetime
from fulmen_core.strikes import Strike
from fulmen_hub.console.report import report
from fulmen_hub.console.strikes import rows_from
from fulmen_hub.messages.strikes import CheckedReport
from fulmen_hub.store.database import open_database
from fulmen_hub.store.history import Period
from fulmen_models.readers.records import Strikes
from support.console import ConsoleHub
from support.servers import wait_for
from support.sites import EPOCH_S, at, hub_config


def long_flash(time_s):
    extent = [tuple(at(km).values()) for km in (40, 14)]
    return Strike(time=to_datetime(time_s), **at(60), uncertainty_km=9, extent=extent)


def test_a_flash_is_one_row_at_its_centre_and_as_near_as_its_nearest_point():
    [row] = rows_from(Strikes.of([long_flash(EPOCH_S)]), hub_config(zone={"radius": "1 km"}).zones)
    assert row[1:] == pytest.approx([*at(60).values(), 0, 9, 14 - 1 - 9], abs=1e-4)


def test_a_report_counts_a_repeated_flash_once_within_the_radius(tmp_path, mosquitto):
    with ConsoleHub(tmp_path, mosquitto) as site:
        flash = long_flash(site.now_s)
        site.step(CheckedReport(feed="net", strikes=Strikes.of([flash, flash])))
        site.minutes(1)
        engine = open_database(site.config.database_url)

        def account():
            with engine.connect() as connection:
                return report(connection, site.config, Period(EPOCH_S - 60, site.now_s)).zones[0]

        wait_for(lambda: account().nearest_km is not None)
        assert (account().strikes_within, account().nearest_km) == (1, pytest.approx(5))
        engine.dispose()
