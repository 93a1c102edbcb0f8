import json
import shutil
import sqlite3
from dataclasses import replace

import paho.mqtt.client as paho
import pytest

from fulmen.evaluation.playback import playback
from fulmen.evaluation.recording import read_recording, recording_of, site_config
from fulmen.evaluation.replay import replay
from fulmen.evaluation.sessions import recorded_sessions
from fulmen.evaluation.trace import trace_of
from fulmen_core.clock import iso, parse_time
from fulmen_hub.messages.forecast import ZoneForecast
from fulmen_hub.settings.hub import HubConfig
from fulmen_models.model import read_model, shipped, write_model
from fulmen_models.readers.options import DEFAULTS
from fulmen_models.store import ModelStore
from support.command import run
from support.in_process import fulmen
from support.servers import wait_for
from support.storms import HERE, NOW_S, east_of_here, travelling_storm, write_strikes

PAD = "pad=28.54948392,-80.62038989"


@pytest.fixture(scope="module")
def kennedy(data):
    return data / "mills" / "kennedy"


def window(kennedy, day):
    return next(kennedy.glob(f"{day}*"))


def recorded(kennedy, day):
    config = site_config(None, kennedy / "stations.csv", [PAD], DEFAULTS)
    return read_recording(config, [window(kennedy, day)], (), None, DEFAULTS)


def changes(recording):
    events = replay(recording.config, playback(recording, models=False))
    return [(iso(event.since.timestamp()), event.level, event.reasons[0].text) for event in events]


def printed(*arguments):
    lines = map(json.loads, run("replay", "--json", *arguments).stdout.splitlines())
    return [(line["time"], line["level"], line["reasons"][0]["text"]) for line in lines]


def level_at(found, time):
    return [level for at, level, _ in found if parse_time(at) <= parse_time(time)][-1]


def test_the_storm_of_20170601_directly_and_through_mosquitto(kennedy, mosquitto, tmp_path):
    flags = ["--mills", window(kennedy, 20170601) / "FieldMill.csv", "--zone", PAD]
    flags += ["--stations", kennedy / "stations.csv"]
    direct = printed(*flags, "--picture", tmp_path / "storm.png")
    assert level_at(direct, "2017-06-01T18:50") != "warning"
    assert level_at(direct, "2017-06-01T19:30") == "warning"
    assert not [at for at, *_ in direct if "2017-06-01T19:30" < at < "2017-06-01T20:07"]
    assert (tmp_path / "storm.png").read_bytes().startswith(b"\x89PNG")

    heard, ready = [], []
    client = paho.Client(paho.CallbackAPIVersion.VERSION2)
    client.on_subscribe = lambda *_: ready.append(True)
    client.on_message = lambda _client, _data, message: heard.append(message.payload)
    client.connect("127.0.0.1", mosquitto.port)
    client.subscribe("fulmen/v1/+/zone/pad/event")
    client.loop_start()
    wait_for(lambda: ready)
    broker = ["--broker", f"127.0.0.1:{mosquitto.port}", "--database", tmp_path / "storm.db"]
    assert printed(*flags, *broker) == direct
    wait_for(lambda: len(heard) == len(direct))
    client.disconnect()
    client.loop_stop()
    database = sqlite3.connect(tmp_path / "storm.db")
    stored = [payload for (payload,) in database.execute("SELECT payload FROM alerts ORDER BY seq")]
    for payloads in (heard, stored):
        events = map(json.loads, payloads)
        assert [(e["since"], e["level"], e["reasons"][0]["text"]) for e in events] == direct
    assert database.execute("SELECT count(*) FROM readings").fetchone() == (30 * 241,)


@pytest.mark.parametrize("day", [20180108, 20181222])
def test_fair_windows_clear_after_one_dwell_and_stay_so(kennedy, day):
    (start, unknown, _), (cleared, clear, _) = changes(recorded(kennedy, day))
    assert (unknown, clear) == ("unknown", "clear")
    assert parse_time(cleared) - parse_time(start) == 1800


@pytest.mark.parametrize("cut", ["19:00", "20:10"])
def test_cutting_the_data_in_mid_storm_never_gives_clear(kennedy, cut):
    whole, cut_s = recorded(kennedy, 20170601), parse_time(f"2017-06-01T{cut}")
    mills = [
        replace(
            m,
            **{k: getattr(m, k)[m.time_s < cut_s] for k in ("time_s", "field_v_per_m", "quality")},
        )
        for m in whole.mills
    ]
    found = changes(recording_of(whole.config, mills, end_s=cut_s + 86_400))
    assert found[-1][1] == "warning" and parse_time(found[-1][0]) <= cut_s


@pytest.mark.parametrize("day", [20220421, 20220608, 20220612])
def test_the_real_calibration_fault_never_reads_clear(kennedy, day):
    assert "clear" not in [level for _, level, _ in changes(recorded(kennedy, day))]


def test_the_weakest_healthy_window_is_not_taken_for_that_fault(kennedy):
    assert [level for _, level, _ in changes(recorded(kennedy, 20210304))] == ["unknown", "clear"]


@pytest.fixture
def strikes(tmp_path):
    path = tmp_path / "strikes.csv"
    path.write_text(
        "time,lat,lon\n2030-06-01T12:00:00Z,41,0\n2030-06-01T13:00:00.25Z,40.18,0\n"
        "2030-06-01T13:05:00Z,40.01,0\n2030-06-01T15:00:00Z,41,0\n"
    )
    return path


def clock_times(found):
    return [(at[11:-1], level) for at, level, _ in found]


def test_strikes_alone_will_do(strikes):
    found = clock_times(printed("--strikes", strikes, "--zone", "pitch=40,0"))
    assert found[:4] == [
        ("12:00:00", "unknown"),
        ("12:30:00", "clear"),
        ("13:00:00.250", "watch"),
        ("13:05:00", "warning"),
    ]
    # The nowcast decides how much longer than a dwell the zone waits.
    assert found[4][0] >= "13:35:00" and found[-1][1] == "clear"


APPROACHING = travelling_storm(east_km=-60, from_s=-1800, to_s=3000)


def storm_recording(folder, hours=2, zone=(), **more):
    zones = [{"name": "pitch", "lat": HERE.lat, "lon": HERE.lon, **dict(zone)}]
    config = HubConfig.model_validate({"site": "s", "data_dir": folder, "zone": zones} | more)
    return recording_of(config, [], APPROACHING, None, NOW_S - 3600, NOW_S + 3600 * hours)


def events_of(recording):
    return list(replay(recording.config, playback(recording)))


def test_replay_gives_the_levels_that_score_counts_forecast_included(tmp_path):
    recording = storm_recording(tmp_path)
    [session] = recorded_sessions(recording)
    counted = trace_of(session.config, session.ticks(session.config, True)).changes["pitch"]
    events = events_of(recording)
    assert [(event.since.timestamp(), event.level) for event in events] == counted
    watch = next(event for event in events if event.level == "watch")
    plain = events_of(storm_recording(tmp_path, forecast={"enabled": False}))
    assert watch.reasons[0].rule == "forecast"
    assert watch.since < next(event.since for event in plain if event.level == "watch")


def test_a_broker_changes_no_level_and_the_sites_own_model_still_runs(tmp_path):
    own = shutil.copytree(shipped("nowcast"), tmp_path / "own")
    manifest, graph = read_model(own)
    # An ONNX file ignores an empty doc string at its end, which changes only the checksum.
    version = write_model(own, manifest, graph + b"\x32\x00").version
    ModelStore(tmp_path / "data/sites/s/models").install(own)
    (tmp_path / "hub.toml").write_text(
        f'site = "s"\n[[zone]]\nname = "pitch"\nlat = {HERE.lat}\nlon = {HERE.lon}\n'
    )
    flags = ["replay", "--json", "--config", tmp_path / "hub.toml"]
    flags += ["--strikes", write_strikes(tmp_path / "strikes.csv", APPROACHING)]
    direct = fulmen(*flags)
    assert version in direct and version != manifest.version
    assert run(*flags, "--broker", "embedded").stdout == direct


def test_a_watch_from_a_forecast_ends_one_dwell_after_it(tmp_path):
    recording = storm_recording(tmp_path, zone={"dwell": "17 min"})
    recording = replace(recording, strikes=APPROACHING.between(0, NOW_S + 2100))
    raised_s = [
        now_s
        for now_s, inputs in playback(recording)
        if any(
            isinstance(item, ZoneForecast) and (item.watch or item.keeps_warning) for item in inputs
        )
    ]
    last = events_of(recording)[-1]
    assert (last.level, last.since.timestamp()) == ("clear", raised_s[-1] + 17 * 60)


def test_calm_time_adds_no_ticks(tmp_path):
    brief, year = (list(playback(storm_recording(tmp_path, hours))) for hours in (4, 8760))
    assert [now_s for now_s, _ in brief[:-1]] == [now_s for now_s, _ in year[: len(brief) - 1]]
    assert len(year) <= len(brief) + 1


@pytest.mark.parametrize("command", ["replay", "score"])
def test_zones_too_far_apart_for_a_forecast_are_replayed_without_one(tmp_path, command):
    far = east_of_here(8200)
    flags = ["--zone", f"pitch={HERE.lat},{HERE.lon}", "--zone", f"far={far.lat},{far.lon}"]
    done = run(command, *flags, "--strikes", write_strikes(tmp_path / "strikes.csv", APPROACHING))
    assert done.stderr.count("too far for a forecast") == 1
    assert "pitch" in done.stdout and "chance" not in done.stdout


def test_a_hole_in_the_coverage_puts_off_the_all_clear(strikes, tmp_path):
    (tmp_path / "coverage.csv").write_text(
        "start_utc,end_utc\n2030-06-01T12:00Z,2030-06-01T13:20Z\n2030-06-01T13:40Z,2030-06-01T14:30Z"
    )
    (tmp_path / "hub.toml").write_text('site = "s"\n[[zone]]\nname = "z"\nlat = 40\nlon = 0\n')
    flags = ["--coverage", tmp_path / "coverage.csv", "--config", tmp_path / "hub.toml"]
    found = printed("--strikes", strikes, *flags, "--broker", "embedded")
    assert clock_times(found)[-3:] == [
        ("13:05:00", "warning"), ("14:10:00", "clear"), ("14:32:01", "unknown"),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "give --zone"),
        (["--zone", "pitch=40"], "NAME=LAT,LON"),
        (["--zone", "a/#=40,0"], "cannot be a name"),
        (["--zone", "pitch=40,0,5"], "number and its unit"),
        (["--zone", "pitch=40,0", "--strikes", "absent.csv"], "absent.csv"),
    ],
)
def test_bad_flags_get_one_message(strikes, flags, message):
    assert message in run("replay", "--strikes", strikes, *flags, expect=1).stderr
