"""Replay and score measure to the near end of a GLM flash, and count it once."""

import json

from fulmen.evaluation.playback import playback
from fulmen.evaluation.recording import read_recording, site_config
from fulmen_core.clock import iso
from fulmen_models.readers.options import DEFAULTS
from support.in_process import fulmen
from support.storms import HERE, NOW_S, east_of_here
from support.weather_files import write_glm

ZONE = f"pitch={HERE.lat},{HERE.lon}"


def long_flash(folder):
    """Its centre is 90 km from the zone, and it ends overhead."""
    centre, *others = map(east_of_here, (90, 60, 30, 0))
    groups = [(0, at.lat, at.lon) for at in others]
    return write_glm(folder / "glm.nc", NOW_S, [(5, centre.lat, centre.lon)], groups=groups)


def test_a_replay_reports_the_flash_with_its_extent_when_it_happens(tmp_path):
    config = site_config(None, None, [ZONE], DEFAULTS)
    files = [long_flash(tmp_path)]
    recording = read_recording(config, [], files, None, DEFAULTS, NOW_S - 60, NOW_S + 60)
    told = [
        (now_s, len(strike.extent))
        for now_s, inputs in playback(recording, models=False)
        for one in inputs
        for strike in one.strikes.listed()
    ]
    assert told == [(NOW_S + 5, 3)]


def test_the_flash_is_one_first_strike_in_a_score(tmp_path):
    period = "--from", iso(NOW_S - 3600), "--to", iso(NOW_S + 3600)
    flags = "--zone", ZONE, "--strikes", long_flash(tmp_path), *period, "--json"
    rules = json.loads(fulmen("score", *flags))["tables"][0]["columns"]
    assert {rule["First strikes"] for rule in rules.values()} == {1}
