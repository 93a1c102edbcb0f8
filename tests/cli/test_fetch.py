"""`fulmen fetch` against stand-ins on loopback, and the commands that take its folder."""

import contextlib
import json
import shutil
from dataclasses import replace

import httpx
import numpy as np
import pytest
from typer.testing import CliRunner

import fulmen
from fulmen.admin.past import download, keepers
from fulmen.main import app
from fulmen_core.area import Area
from fulmen_core.clock import iso, parse_time, to_datetime
from fulmen_core.errors import InputError
from fulmen_hub.providers.registry import PROVIDERS
from fulmen_models.gridded import held_out
from fulmen_models.gridded.history import read_history
from fulmen_models.model import read_model
from fulmen_models.outlook.prediction import outlook
from fulmen_models.readers.archive import Archive
from fulmen_models.readers.frames import SiteFrame
from fulmen_models.readers.strikes import read_coverage
from fulmen_models.trainer.files import ModelFiles
from support.network_files import Stroke
from support.stand_ins import gridded, networks, satellites

DAY_S = parse_time("2025-07-14")
HOUR_S = 3600
# At this longitude a day begins at 11:22 UTC, so these fall on two.
STORMS_S = (DAY_S + 4.5 * HOUR_S, DAY_S + 14.5 * HOUR_S)
LAT, LON = 28.5, -80.6


def run(*words, **flags):
    named = [word for name, value in flags.items() for word in (f"--{name}", value)]
    done = CliRunner().invoke(app, list(map(str, [*words, *named])), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def write_config(path, *feeds, lat=LAT, lon=LON):
    lines = ['site = "field"', "[[zone]]", 'name = "pad"', f"lat = {lat}", f"lon = {lon}"]
    for feed in feeds:
        lines += ["[[feed]]", *(f"{key} = {json.dumps(value)}" for key, value in feed.items())]
    path.write_text("\n".join(lines))
    return path


def fetch(config, start, end, *words):
    start, end = (iso(one) if isinstance(one, float) else one for one in (start, end))
    return run("fetch", "--from", start, "--to", end, *words, config=config, out=past(config))


def past(config):
    return config.parent / "past"


def held(config):
    """The strikes' times and the coverage."""
    _, file = Archive.at(past(config)).lightning()
    return file.between().time_s.tolist(), file.coverage()


class Faulty(satellites.GoesEast):
    """`wrong` has the answer for each file, by its start, that does not come as it should."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.wrong = {}

    def answer(self, request):
        right = super().answer(request)
        for start, spoil in self.wrong.items():
            if f"_s2025195{start}0_" in request.url.path:
                return spoil(right)
        return right

    @property
    def downloads(self):
        return sum(map(self.holds_data, self.requests))


@pytest.fixture
def goes(tmp_path):
    """Three minutes with a flash in each file, and its config."""
    with Faulty(tmp_path, DAY_S + 240, DAY_S).served() as server:
        for after_s in range(5, 180, 20):
            server.storm(DAY_S + after_s)
        # Made now, as netCDF cannot be written on one thread while it is read on another.
        for start_s in DAY_S + np.arange(0, 180, 20):
            name = f"OR_GLM-L2-LCFA_G19_s{to_datetime(start_s):%Y%j%H%M%S}0_e0_c0.nc"
            server.answer(httpx.Request("GET", f"{server.url}/GLM-L2-LCFA/2025/195/00/{name}"))
        yield server, write_config(tmp_path / "hub.toml", server.feed())


@pytest.fixture
def fmi(tmp_path):
    with networks.Fmi(tmp_path, DAY_S + 30 * 86_400, DAY_S).served() as server:
        config = write_config(tmp_path / "hub.toml", server.feed(), lat=server.lat, lon=server.lon)
        yield server, config


def test_a_missing_or_cut_file_is_a_gap_until_a_later_fetch_fills_it(goes):
    server, config = goes
    server.wrong = {
        "000020": lambda _: httpx.Response(404),
        "000100": lambda right: httpx.Response(200, content=right.content[:3000]),
        "000200": lambda _: httpx.Response(200, content=server.error_body),
    }
    said = fetch(config, DAY_S, DAY_S + 180)
    assert "goes-east: about 3.6 MB" in said
    assert "holds 66.6% of the period. 3 of 9 pieces are gaps" in said
    covered = [(DAY_S + a, DAY_S + b) for a, b in ((0, 20), (40, 60), (80, 120), (140, 180))]
    assert held(config)[1] == read_coverage(past(config) / "coverage.csv") == covered
    server.wrong, server.requests = {}, []
    assert "about 1.2 MB" in fetch(config, DAY_S, DAY_S + 180)
    assert server.downloads == 3
    times_s, covered = held(config)
    assert times_s == pytest.approx(DAY_S + np.arange(5, 180, 20), abs=0.01, rel=0)
    assert covered == [(DAY_S, DAY_S + 180)]


def test_an_interrupted_fetch_resumes_with_nothing_lost_or_doubled(goes, monkeypatch):
    server, config = goes
    keep, crashed = keepers.StrikeKeeper.keep, config.parent / "crashed"

    def keep_until_killed(keeper, item, answer):
        if item.start_s < DAY_S + 80:
            return keep(keeper, item, answer)
        # What a kill leaves is the files as they are in the middle of a piece.
        keeper.file.add(answer.strikes[answer.strikes.lat > 0])
        keeper.file.commit()
        keeper.file.add(answer.strikes[:0], answer.spans)
        shutil.copytree(past(config), crashed)
        raise RuntimeError("killed")

    with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="killed"):
        patch.setattr(keepers.StrikeKeeper, "keep", keep_until_killed)
        fetch(config, DAY_S, DAY_S + 180)
    shutil.rmtree(past(config))
    crashed.rename(past(config))
    assert held(config)[1] == [(DAY_S, DAY_S + 80)]
    assert "2.0 MB downloaded; holds 100% of the period" in fetch(config, DAY_S, DAY_S + 180)
    assert len(held(config)[0]) == len(server.strokes)


def test_it_stops_when_the_server_keeps_failing_and_says_that_it_resumes(goes, monkeypatch):
    server, config = goes
    monkeypatch.setattr(download, "MOST_FAILURES", 3)
    late = ("000120", "000140", "000200", "000220", "000240")
    server.wrong = dict.fromkeys(late, lambda _: httpx.Response(500))
    with pytest.raises(InputError, match=r"not finished: goes-east.*resumes"):
        fetch(config, DAY_S, DAY_S + 180)
    assert read_coverage(past(config) / "coverage.csv") == [(DAY_S, DAY_S + 80)]


def test_it_shows_its_progress(goes, monkeypatch, caplog):
    monkeypatch.setattr(download, "PROGRESS_S", 0)
    with caplog.at_level("INFO", "fulmen"):
        fetch(goes[1], DAY_S, DAY_S + 80)
    assert "goes-east: 50%, at 2025-07-14T00:00:40Z, 0.8 MB so far" in caplog.text


def test_an_estimate_downloads_and_writes_nothing(goes):
    server, config = goes
    assert "In all about 3.6 MB" in fetch(config, DAY_S, DAY_S + 180, "--estimate")
    assert not server.downloads
    assert not past(config).exists()


def test_periods_that_overlap_double_nothing_and_a_last_day_is_whole(fmi):
    server, config = fmi
    twins = [Stroke(DAY_S + 86_000, server.lat, server.lon)] * 2
    server.strokes = [*twins, Stroke(DAY_S + 86_000, server.lat + 4, server.lon)]
    fetch(config, DAY_S + 80_000, DAY_S + 90_000)
    fetch(config, "2025-07-14", "2025-07-15")
    assert held(config) == ([DAY_S + 86_000] * 2, [(DAY_S, DAY_S + 2 * 86_400)])


def test_a_day_that_was_not_answered_is_neither_clear_nor_scored(fmi):
    server, config = fmi
    fetch(config, "2025-07-14", "2025-07-14")
    server.faults = ["error"]
    with pytest.raises(InputError, match="not finished"):
        fetch(config, "2025-07-15", "2025-07-15")
    server.faults = []
    fetch(config, "2025-07-16", "2025-07-16")
    for given in ({"archive": past(config)}, {"strikes": past(config)}):
        levels = fulmen.replay(config=config, **given).set_index("time").level
        assert [levels[: f"2025-07-{day} 12:00Z"].iloc[-1] for day in (14, 15, 16)] == [
            *("clear", "unknown", "clear")
        ]
    everything = config.parent / "own.csv"
    everything.write_text("start,end\n2025-07-01T00:00Z,2025-08-01T00:00Z\n")
    for given in ({}, {"coverage": everything}, {"truth_coverage": everything}):
        with pytest.warns(fulmen.InputWarning):
            assert (
                "48" in fulmen.score(config=config, archive=past(config), **given).attrs["heading"]
            )


def test_a_folder_is_refused_for_another_area_and_never_mixed_with_other_files(fmi, tmp_path):
    server, config = fmi
    fetch(config, "2025-07-14", "2025-07-14")
    with pytest.raises(InputError, match="give a fetched folder alone"):
        run("score", "--strikes", config, strikes=past(config), config=config)
    with pytest.raises(InputError, match="fulmen fetch made this folder"):
        run("score", strikes=tmp_path, config=config)
    with pytest.raises(InputError, match="holds other files"):
        run("fetch", "--from=2025-07-14", "--to=2025-07-14", config=config, out=tmp_path)
    with pytest.raises(InputError, match="not a folder that fulmen fetch made"):
        run("score", archive=tmp_path, config=config)
    write_config(config, server.feed(), lat=server.lat + 1, lon=server.lon)
    with pytest.raises(InputError, match="made for another area"):
        fetch(config, "2025-07-15", "2025-07-15")
    for command in ("score", "replay"):
        with pytest.raises(InputError, match="made for another area"):
            run(command, archive=past(config), config=config)


def test_it_says_which_sources_have_no_past(fmi):
    server, config = fmi
    own = {"name": "own", "kind": "radar", "folder": "radar"}
    meteo = {"provider": "open-meteo", "url": server.url}
    write_config(config, server.feed(), own, meteo, lat=server.lat, lon=server.lon)
    said = fetch(config, "1997-12-31", "1998-01-01", "--estimate")
    assert "own: left out: it names no provider" in said
    assert "open-meteo: left out: Open-Meteo keeps no past" in said
    assert "fmi: FMI has no past before 1998-01-01" in said
    with pytest.raises(InputError, match="no source has data"):
        fetch(config, "1990-01-01", "1990-01-02")
    with pytest.raises(InputError, match="is not after"):
        fetch(config, "2025-07-15", "2025-07-14")
    config.write_text('site = "field"\nhas_position = false\n[[zone]]\nname = "pad"\n')
    with pytest.raises(InputError, match="has no position"):
        fetch(config, "2025-07-14", "2025-07-14")


def test_storm_days_take_radar_only_around_lightning_and_scores_say_so(fmi, caplog):
    server, config = fmi
    server.storm(DAY_S + 86_400 + 12 * HOUR_S)
    radar = gridded.Opera(config.parent, DAY_S + 4 * 86_400, DAY_S)
    radar.lat, radar.lon, radar.every_s = server.lat, server.lon, 6 * HOUR_S
    with radar.served():
        write_config(config, server.feed(), radar.feed(), lat=server.lat, lon=server.lon)
        said = fetch(config, "2025-07-14", "2025-07-16", "--storm-days")
    assert "opera: at most about" in said
    assert "1 storm day(s). Scores will leave out the false alarms" in said
    [file] = Archive.at(past(config)).frames("radar")
    frames = file.between()
    assert [(one.time_s - DAY_S) / HOUR_S for one in frames] == [30, 36, 42, 48]
    assert {one.known_s - one.time_s for one in frames} == {600}
    assert held(config)[1] == [(DAY_S, DAY_S + 3 * 86_400)]
    run("score", archive=past(config), config=config)
    assert "radar for only 6% of the hours" in caplog.text


def test_a_wide_site_is_fetched_and_scored_but_too_wide_to_train_on(fmi, tmp_path, monkeypatch):
    server, config = fmi
    monkeypatch.setattr(PROVIDERS["fmi"], "area", Area(lat=52, lon=25, radius="2000 km"))
    server.storm(DAY_S + 600)
    far = f'\n[[zone]]\nname = "far"\nlat = {server.lat - 21}\nlon = {server.lon}'
    config.write_text(config.read_text() + far)
    fetch(config, DAY_S, DAY_S + 1500.0)
    assert Archive.at(past(config)).manifest.grid.shape[0] > 600
    assert "far" in run("score", archive=past(config), config=config)
    with pytest.raises(InputError, match="span over 2,000 km, too far to train on"):
        read_history(ModelFiles([], strikes=[past(config)]), {})


@pytest.fixture(scope="module")
def summer(tmp_path_factory):
    """The config of a fetched folder with two storms. Radar shows the second before it flashes.

    A network that answers a day at once is moved to Florida, as GOES would take 4,000 files.
    """
    folder, end_s = tmp_path_factory.mktemp("summer"), DAY_S + 22 * HOUR_S
    lightning = networks.Fmi(folder, end_s + 86_400, DAY_S)
    hrrr = gridded.Hrrr(folder, end_s + 86_400, DAY_S)
    radars = [
        kind(folder, STORMS_S[1] + 900, STORMS_S[1] - HOUR_S)
        for kind in (gridded.MrmsAloft, gridded.Mrms)
    ]
    rng = np.random.default_rng(0)
    for storm_s in STORMS_S:
        hrrr.stormy_hours.add(storm_s + 1800)
        lightning.strokes += [
            Stroke(storm_s + after_s, *rng.normal([LAT, LON], 0.02).round(4).tolist())
            for after_s in range(0, 1500, 30)
        ]
    with contextlib.ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setattr(PROVIDERS["fmi"], "area", Area(lat=LAT, lon=LON, radius="500 km"))
        for server in (lightning, hrrr, *radars):
            stack.enter_context(server.served())
        for radar in radars:
            radar.every_s = 600
            radar.storm(STORMS_S[1] - 600, 1800)
        feeds = [lightning.feed(), *(one.feed() for one in radars), hrrr.feed() | {"every": "3 h"}]
        fetch(write_config(folder / "hub.toml", *feeds), DAY_S, end_s)
    return write_config(folder / "hub.toml")


@pytest.mark.filterwarnings("ignore")
def test_a_replay_has_strikes_and_radar_only_from_when_they_arrived(summer):
    def warned_s(**given):
        period = {"start": iso(STORMS_S[1] - HOUR_S), "end": iso(STORMS_S[1] + 400)}
        levels = fulmen.replay(config=summer, **period, **given)
        return [time.timestamp() for time in levels.time[levels.level == "warning"]]

    # The network takes 5 minutes and is asked every 30 s. MRMS is published after 2 minutes.
    assert warned_s(strikes=past(summer)) == [STORMS_S[1] + 315]
    for zones in (None, {"pad": (LAT + 0.04, LON + 0.04)}):
        assert warned_s(archive=past(summer), zones=zones) == [STORMS_S[1] - 560 + 120]


def test_the_score_counts_the_storm_that_radar_warned_of(summer):
    with pytest.warns(fulmen.InputWarning):
        scores = fulmen.score(config=summer, archive=past(summer))
    ours = scores[scores.rule == "Fulmen: warning"].set_index("score").value
    assert (ours["First strikes"], ours["Missed"]) == (2, 1)
    assert ours["Median lead, min"] == pytest.approx((560 - 120) / 60)
    assert "The strike feed's delay is 315 s." in scores.attrs["notes"]


def test_tune_takes_the_folder(fmi):
    server, config = fmi
    for noon_s in DAY_S + 86_400 * np.arange(0.5, 4):
        server.strokes += [Stroke(noon_s, server.lat + 0.1, server.lon)]
        server.storm(noon_s + 900)
    fetch(config, "2025-07-14", "2025-07-17")
    config.write_text(config.read_text() + "\n[forecast]\nenabled = false\n")
    with pytest.warns(fulmen.InputWarning):
        tried = fulmen.tune(config=config, archive=past(config))
    # The stroke 11 km away arrives in time, and warns only a zone with a radius that takes it in.
    by_radius = tried.groupby("warning_radius_km").share_warned_aside.max()
    assert (by_radius.iloc[0], by_radius.iloc[-1]) == (0, 1)


@pytest.mark.parametrize(
    ("task", "baseline"),
    [("lightnet", "HRRR's own lightning"), ("nowcast", "the shipped"), ("onset", "the shipped")],
)
def test_training_takes_the_folder_and_scores_the_last_storm_day(
    task, baseline, summer, tmp_path, monkeypatch
):
    monkeypatch.setattr(held_out, "MOST_TIMES", 40)
    said = run("train", task, archive=past(summer), out=tmp_path, steps=2, width=4)
    assert "1 day(s), 1 with storms" in said
    assert f"\n{task} " in said
    assert baseline in said
    held_out_s = parse_time(said.split()[3].rstrip(":"))
    assert STORMS_S[0] < read_model(tmp_path)[0].trained_until_s <= held_out_s < STORMS_S[1]
    if task == "lightnet":
        with pytest.raises(InputError, match="the records hold 1 storm"):
            run("models", "install", tmp_path, past(summer), config=summer)


def test_an_hstn_that_learnt_from_the_folder_alone_passes_over_stations(summer, tmp_path):
    run("train", "hstn", "--held-out=0", archive=past(summer), out=tmp_path, steps=2, width=4)
    history = read_history(ModelFiles([], strikes=[past(summer)]), {"wrf": [past(summer)]})
    [scene] = history.scenes(np.array([STORMS_S[1] - 1800]))
    warming = [
        SiteFrame(time_s, time_s, {"temperature_c": np.full(scene.grid.shape, 5.0 * hour, "f4")})
        for hour, time_s in enumerate(scene.now_s + HOUR_S * np.arange(-3, 1))
    ]
    alone, beside = (
        outlook(replace(scene, frames={**scene.frames, "weather": reports}), {"hstn": tmp_path})
        for reports in ([], warming)
    )
    assert np.isfinite(alone.values).all()
    assert np.array_equal(alone.values, beside.values)
