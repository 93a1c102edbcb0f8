"""A model's way from training to a hub and its stations, and back."""

import shutil

import numpy as np
import pytest

from fulmen_core.clock import Instant, iso
from fulmen_core.errors import InputError
from fulmen_core.quality import Quality
from fulmen_edge.contracts import Condition, Detected, MillSample
from fulmen_edge.detectors.field_model import DeliveredFieldModel
from fulmen_hub.runtime.hub import Hub
from fulmen_hub.upkeep import station_models as distribution
from fulmen_models.model import read_model, shipped, write_model
from fulmen_models.readers.records import Strikes
from fulmen_models.store import ModelStore
from support.in_process import fulmen
from support.planted import files, table
from support.servers import wait_for
from support.sites import hub_config
from support.stations import edge_config, live_agent
from support.storms import HERE, travelling_storm, write_points, write_strikes


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "hub.toml"
    path.write_text('site = "s"\n[[zone]]\nname = "pitch"\nlat = 0\nlon = 0\n')
    return ["--config", path]


def dated(source, target, trained_until_s, **calibration):
    manifest, graph = read_model(source)
    changes = {
        "trained_until_s": trained_until_s,
        "calibration": manifest.calibration | calibration,
    }
    write_model(target, manifest.model_copy(update=changes), graph)
    return target


def test_only_a_better_model_is_installed_and_it_can_be_rolled_back(tmp_path, config):
    inputs, count = files("indices", tmp_path)
    good, blind = tmp_path / "good", tmp_path / "blind"
    fulmen("train", "moon", *inputs, *count, "--out", good)
    fulmen("train", "moon", *inputs, *count, "--input", "noise", "--input", "cape", "--out", blind)
    with pytest.raises(InputError, match="does not beat the best single index"):
        fulmen("models", "install", blind, *inputs, *config)
    assert fulmen("models", "list", *config) == ""
    assert "installed moon@" in fulmen("models", "install", good, *inputs, *config)
    for rival in (blind, good):
        with pytest.raises(InputError, match="does not beat moon@"):
            fulmen("models", "install", rival, *inputs, *config)
    assert f"{read_model(good)[0].version}  in use" in fulmen("models", "list", *config)
    fulmen("models", "roll-back", "moon", *config)
    assert fulmen("models", "list", *config) == ""
    with pytest.raises(InputError, match=r"hold 0 storm\(s\) after 2096"):
        fulmen("models", "install", dated(good, tmp_path / "late", 4e9), *inputs, *config)


def test_a_field_model_meets_the_shipped_one(tmp_path, config):
    inputs, truth = files("mills", tmp_path)
    copy = dated(shipped("field"), tmp_path / "copy", 0.0)
    with pytest.raises(InputError, match="does not beat the shipped model"):
        fulmen("models", "install", copy, *inputs, *truth, *config)


def test_a_nowcaster_meets_the_one_in_use(tmp_path, config):
    storm = travelling_storm(east_km=0, to_s=1800)
    days_s = 86_400 * np.arange(3)
    parts = [Strikes(storm.time_s + day_s, *list(vars(storm).values())[1:]) for day_s in days_s]
    spans = [(iso(one.time_s[0] - 1800), iso(one.time_s[-1] + 1800)) for one in parts]
    with pytest.raises(InputError, match="does not beat the forecast in use"):
        fulmen(
            *("models", "install", dated(shipped("nowcast"), tmp_path / "copy", 0.0)),
            write_strikes(tmp_path / "strikes.csv", Strikes.merged(parts)),
            *("--points", write_points(tmp_path / "points.csv", {"here": HERE})),
            *("--coverage", table(tmp_path / "spans.csv", ["start", "end"], spans), *config),
        )


def test_a_station_follows_the_hub_through_a_broker(tmp_path, mosquitto, monkeypatch):
    monkeypatch.setattr(distribution, "LOOK_EVERY_S", 0.05)
    hub = hub_config(tmp_path / "hub", broker={"port": mosquitto.port})
    edge = edge_config(tmp_path, mosquitto.port)
    ours, theirs = ModelStore(hub.state_dir / "models"), ModelStore(edge.data_dir / "a" / "models")
    own = ours.install(dated(shipped("field"), tmp_path / "own", 1.0))
    with Hub(hub, services=["models"]) as running, live_agent(edge):
        wait_for(lambda: running.step() and theirs.current("field"))
        assert read_model(theirs.current("field")) == read_model(own)
        ours.roll_back("field")
        wait_for(lambda: running.step() and not theirs.current("field"))


def test_a_running_station_changes_over_and_survives_a_model_that_will_not_load(tmp_path):
    store, stage = ModelStore(tmp_path / "models"), DeliveredFieldModel(tmp_path)
    clock = iter(np.arange(60.0, 1e5, 60))

    def three_minutes():
        found = []
        for now_s in (next(clock) for _ in range(3)):
            found += stage.step([MillSample(now_s, 120, Quality.GOOD, 60)], Instant(now_s, now_s))
        problems = {one.problem for one in found if isinstance(one, Condition)}
        return {one.kind for one in found if isinstance(one, Detected)}, problems

    assert three_minutes() == ({"probability"}, {None})
    store.install(dated(shipped("field"), tmp_path / "eager", 1.0, watch_probability=0))
    assert three_minutes() == ({"probability", "field_watch"}, {None})
    write_model(tmp_path / "junk", read_model(shipped("field"))[0], b"not a graph")
    store.install(tmp_path / "junk")
    kinds, [problem] = three_minutes()
    assert kinds == {"probability", "field_watch"} and "keeps the last" in problem
    shutil.rmtree(store.folder)
    assert three_minutes() == ({"probability"}, {None})
