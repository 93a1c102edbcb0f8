"""The benchmarks import, and their saved results say what they measured."""

import contextlib
import queue
import shutil
import subprocess
import time

import numpy as np
import pytest

from fulmen_core.messages import Detection, Health, Readings
from fulmen_hub.runtime.parse import parse
from fulmen_models.scoring.results import Provenance, Unrecorded
from support.needs import ROOT, program
from support.servers import wait_for
from support.storms import travelling_storm

FOLDER = ROOT / "benchmarks"


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("*.py")))
def test_each_script_imports(script, name):
    assert script(name).__file__ == str(FOLDER / f"{name}.py")


def test_the_leaderboard_shows_the_saved_results(script):
    leaderboard = script("leaderboard")
    assert leaderboard.PAGE.read_text("utf-8") == leaderboard.page(leaderboard.read_runs())


def test_the_leaderboard_says_what_a_run_did_not_record(script):
    cells = script("leaderboard").code_and_data
    assert cells(Unrecorded(saved_by="a" * 40)) == [
        "not recorded; saved by `aaaaaaa`",
        "not recorded",
    ]
    changed = Provenance(commit="b" * 40, uncommitted_changes=True, data_sha256="c" * 64)
    assert cells(changed) == ["`bbbbbbb` **with uncommitted changes**", "`cccccccccccc`"]


def test_the_hash_follows_names_and_content_but_not_the_folders_place(script, tmp_path):
    def hashed(folder):
        return script("provenance").data_sha256([folder])

    (data := tmp_path / "data").mkdir()
    with pytest.raises(SystemExit, match="holds no data"):
        hashed(data)
    (data / "a.csv").write_text("1")
    hashes = [hashed(data)]
    assert hashed(shutil.copytree(data, tmp_path / "elsewhere")) == hashes[0]
    (data / "a.csv").write_text("2")
    hashes.append(hashed(data))
    (data / "a.csv").rename(data / "b.csv")
    assert len({*hashes, hashed(data)}) == 3


def test_a_run_records_its_commit_and_any_change_to_the_code(script, tmp_path, monkeypatch):
    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        command = [program("git"), "-C", tmp_path, *identity, *arguments]
        return subprocess.check_output(command, text=True).strip()

    provenance = script("provenance")
    monkeypatch.setattr(provenance, "ROOT", tmp_path)
    with pytest.raises(SystemExit, match="another copy"):
        provenance.measuring()
    monkeypatch.setattr(provenance.fulmen_models, "__file__", str(tmp_path / "model.py"))
    git("init")
    git("commit", "--allow-empty", "--no-gpg-sign", "--message", "Start")
    (tmp_path / "benchmarks" / "results").mkdir(parents=True)
    (tmp_path / "benchmarks" / "results" / "other.json").touch()
    clean = Provenance(commit=git("rev-parse", "HEAD"), uncommitted_changes=False, data_sha256=None)
    assert provenance.measuring() == clean
    (tmp_path / "model.py").touch()
    assert provenance.measuring().uncommitted_changes


def test_the_zones_steps_are_timed(script, capsys):
    script("zone_steps").main(["--scale", "0.01", "--seconds", "2"])
    assert "a checkpoint in that storm" in capsys.readouterr().out


def test_the_tiles_stand_in_for_a_hub_gives_a_situation(script, tmp_path):
    tiles = script("nowcast_tiles")
    config = tiles.Continent(20).config(data_dir=tmp_path)
    hub = tiles.StillHub(config, tiles.RecentStrikes().since)
    assert tiles.situation_of(config, hub.view, tiles.MillMinutes()).coverage


def test_the_replay_of_many_zones_is_timed(script, tmp_path):
    benchmark = script("replay_zones")
    assert benchmark.write_files(tmp_path, "city", 10, 100) > 0
    files = tmp_path / "all.toml", tmp_path / "strikes.csv"
    assert benchmark.whole_command(*files)[2] > 10 and benchmark.replay_itself_s(*files) > 0


def test_stations_load_is_what_agents_send(script, mosquitto):
    stations, heard = script("stations"), []
    with stations.linked(mosquitto.port, "fulmen/v1/field/station/#", receive=heard.append):
        results = queue.SimpleQueue()
        stations.run_stations(mosquitto.port, 5, 100, 0.2, [(0.0, 3)], results)
        wait_for(lambda: len({one.topic for one in heard}) >= 11)
    assert {type(item) for one in heard for item in parse(one)} == {Readings, Detection, Health}


def test_a_restart_is_timed_on_rows_that_were_copied_into_the_past(script, tmp_path):
    restart = script("restart")
    with contextlib.ExitStack() as exits:
        site = restart.Site(tmp_path, 4, None, exits)
        levels = site.first_start()
        assert restart.add_the_past(site.url, time.time() - 60, 0, 0.05) > 4000
        assert len(site.restart(levels, then_kill=True)) == 5


def test_a_season_keeps_its_storms_when_its_lulls_are_stretched(script, tmp_path):
    season, storm = script("season"), travelling_storm()
    covered = np.array([[storm.time_s[0] - 13 * 3600, storm.time_s[-1] + 60]])
    table, spans = season.season(storm, covered, 1, 10)
    assert np.diff(table.time) == pytest.approx(np.diff(storm.time_s), abs=1e-3)
    assert np.diff(spans) - np.diff(covered) == pytest.approx(90 * 3600)
    flags = season.write_season(tmp_path, table[-3:], spans)
    assert "Zones: 12." in season.scored(ROOT, *flags).heading


@pytest.mark.parametrize("missing", ["git", "commit"])
def test_a_season_skips_a_missing_release(script, tmp_path, monkeypatch, capsys, missing):
    season = script("season")
    if missing == "git":
        monkeypatch.setenv("PATH", str(tmp_path))
    else:
        monkeypatch.setattr(season, "RELEASE", "f" * 40)
    assert season.released(tmp_path / "release") is None
    assert "0.1.0  skipped: it needs git" in capsys.readouterr().out
