"""Score the whole system with its default settings, and some others, on the reference data.

FULMEN_DATA=... python benchmarks/system.py [kennedy|singapore|vermont...]

The tables of docs/cards/defaults.md come from here.
"""

import logging
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from reference_mills import KENNEDY, labelled_windows

from fulmen.evaluation.card import NOTICE_S, Card
from fulmen.evaluation.playback import playback
from fulmen.evaluation.recording import read_recording, site_config
from fulmen.evaluation.report import write_report
from fulmen.evaluation.sessions import Session, recorded_sessions
from fulmen.evaluation.summary import summarise
from fulmen.evaluation.trace import trace_of
from fulmen.evaluation.truth import Truth
from fulmen.evaluation.tuning import CURRENT, Setting, try_settings
from fulmen_core.units import MILL_REACH_KM
from fulmen_hub.messages.strikes import CheckedReport
from fulmen_hub.settings.forecast import ForecastSettings
from fulmen_models.readers.options import DEFAULTS
from fulmen_models.readers.places import read_places
from fulmen_models.readers.strikes import read_all_strikes
from fulmen_models.scoring.alarms import total
from fulmen_models.scoring.intervals import bootstrap

# Zones lie well inside the areas where each record is whole.
REGIONS = {
    "singapore": (np.linspace(1.22, 1.38, 2), np.linspace(103.55, 104.2, 4)),
    "vermont": (np.linspace(44.35, 44.75, 2), np.linspace(-74.3, -72.5, 4)),
}
# GLM takes about a minute, and Singapore's live feed about three.
DELAYS_S = {"singapore": 180, "vermont": 60}
FIELD_SETTINGS = [
    CURRENT,
    *(Setting(fields_v_per_m=pair) for pair in ((1000, 1000), (1500, 2000), (2000, 3000))),
    Setting(dwell_min=15),
]
RADIUS_SETTINGS = [
    CURRENT,
    Setting(forecast_warnings_off=True),
    Setting(radius_km=10, forecast_warnings_off=True),
    *(Setting(warning_probability=chance) for chance in (0.05, 0.2)),
    Setting(dwell_min=15),
]


def show(name, card, *, truth_is_input):
    summary = summarise(card, truth_is_input=truth_is_input)
    print(f"\n== {name}\n{summary.heading}")
    for table in summary.tables:
        print(f"\n{table.text()}")
    report = Path(tempfile.mkdtemp()) / f"{name}.html"
    write_report(report, card, summary)
    print(f"\nreport: {report}")


def show_settings(tried, zone):
    print("\nsetting; warned; 10 min ahead; false; hours in 100; ended in mid-storm")
    for setting, by_day in tried.items():
        days = list(by_day.values())
        warned, ahead, false, hours = (
            bootstrap(days, lambda drawn, statistic=statistic: statistic(total(drawn)))
            for statistic in (
                lambda alarms: alarms.warned_share(),
                lambda alarms: alarms.warned_share(NOTICE_S),
                lambda alarms: alarms.false_share,
                lambda alarms: 100 * alarms.alarm_share,
            )
        )
        keys = setting.lines(zone) | setting.forecast_lines()
        print(
            f"{keys or 'default'}; {warned:.2f}; {ahead:.2f}; {false:.2f};"
            f" {hours:.1f}; {total(days).early_ends}"
        )


def kennedy():
    """A zone on each mill. The edge code runs once, and its messages go to each variant."""
    stations, windows = KENNEDY / "stations.csv", labelled_windows()
    zones = [f"{name}={at.lat},{at.lon}" for name, at in read_places(stations).items()]
    site = site_config(None, stations, zones, DEFAULTS)
    # The variants share their ticks, and a nowcast would carry the strikes into all of them.
    site = site.model_copy(update={"forecast": ForecastSettings(enabled=False)})
    truth = Truth(read_all_strikes(windows, DEFAULTS), None, MILL_REACH_KM)
    variants = {"kennedy-mills": {"feeds": []}, "kennedy-mills-and-strikes": {}}
    cards, tried = {name: Card(site, truth) for name in variants}, defaultdict(dict)
    for window in windows:
        recording = read_recording(site, [window], [window], None, DEFAULTS)
        ticks = list(playback(recording))
        alone = [
            (at, [x for x in items if not isinstance(x, CheckedReport)]) for at, items in ticks
        ]
        for name, change in variants.items():
            config = recording.config.model_copy(update=change)
            cards[name].add(trace_of(config, ticks if config.feeds else alone))
        config = recording.config.model_copy(update={"feeds": []})
        session = Session(config, lambda *_, alone=alone: alone)
        for setting, days in try_settings([session], truth, FIELD_SETTINGS).items():
            tried[setting] |= {(window, number): day for number, day in days.items()}
    for name, card in cards.items():
        show(name, card, truth_is_input=name.endswith("strikes"))
    show_settings(tried, site.zones[0])


def region(name):
    lats, lons = REGIONS[name]
    zones = [f"z{i}{j}={lat},{lon}" for i, lat in enumerate(lats) for j, lon in enumerate(lons)]
    folder = KENNEDY.parents[1] / "strikes" / name
    site = site_config(None, None, zones, DEFAULTS)
    files = [folder / "lightning.csv.gz"], folder / "coverage.csv"
    recording = read_recording(site, [], *files, DEFAULTS, delay_s=DELAYS_S[name])
    truth, sessions = (
        Truth(recording.strikes, recording.coverage, 8.0),
        recorded_sessions(recording),
    )
    card = Card(recording.config, truth, recording.delay_s)
    for session in sessions:
        card.add(trace_of(session.config, session.ticks(session.config, True)))
    show(name, card, truth_is_input=True)
    show_settings(try_settings(sessions, truth, RADIUS_SETTINGS), site.zones[0])


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for chosen in sys.argv[1:] or ["kennedy", *REGIONS]:
        kennedy() if chosen == "kennedy" else region(chosen)
