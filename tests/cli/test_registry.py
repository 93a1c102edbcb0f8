"""What each entry of the registry of models claims."""

from pkgutil import resolve_name

import numpy as np
import pytest

from fulmen_core.clock import Instant
from fulmen_core.errors import InputError
from fulmen_core.quality import Quality
from fulmen_core.settings import validate
from fulmen_edge.agent import Agent, Sampled
from fulmen_edge.contracts import MillSample
from fulmen_edge.drivers.mill import MillSettings
from fulmen_edge.drivers.sound_card import SoundCardSettings
from fulmen_models.entries import MILL_MODELS, SOUND_CARD_OFF
from fulmen_models.model import read_model, shipped, write_model
from fulmen_models.registry import MODELS
from fulmen_models.simulator.sferics import antenna
from fulmen_models.simulator.sound import microphone
from support.in_process import fulmen
from support.sound import HERE, WALL_S, after, blocks_of, flashes_at

RATE_HZ = 16_000


@pytest.mark.parametrize("name", MODELS)
def test_an_entry_names_code_weights_and_commands_that_exist(name):
    entry = MODELS[name]
    for key in ("network", "features", "fit", "truth", "trial"):
        if code := getattr(entry, key, None):
            assert callable(resolve_name(code))
    assert shipped(name).is_dir() == entry.shipped
    for group, command in (("train", entry.train_command), ("predict", entry.predict_command)):
        assert (f"\n  {name} " in fulmen(group, "--help")) == bool(command)
        if command:
            assert "--help" in fulmen(group, name, "--help")


def test_every_model_that_can_change_a_level_has_a_switch():
    assert [name for name, one in MODELS.items() if one.changes_level and not one.switch] == []


def models_in(agent, steps):
    messages = [one for samples, now in steps for one in agent.step([Sampled("s", samples)], now)]
    assert not agent.faults
    versions = " ".join(getattr(one, "model", None) or "" for one in messages)
    return {version.partition("@")[0] for version in versions.split()}


def run_mill(folder, setting):
    sensor = validate(MillSettings, {"name": "s", "driver": "any", **setting}, "").build(folder)
    fields = np.random.default_rng(0).normal(130, 10, 300).tolist()
    steps = [
        ([MillSample(at_s, field, Quality.GOOD, 1.0)], Instant(WALL_S + at_s, at_s))
        for at_s, field in enumerate(fields, 1)
    ]
    return models_in(Agent("site", "a", [sensor], Instant(WALL_S, 0)), steps)


def run_sound_card(folder, setting):
    table = {"name": "s", "driver": "sound_card", "antenna_channel": 2, **setting}
    sensor, weather = validate(SoundCardSettings, table, "").build(folder), flashes_at((8.2, 2))
    tracks = microphone(weather, HERE, RATE_HZ), antenna(weather, HERE, RATE_HZ)
    samples = np.column_stack([track.read(0, 25 * RATE_HZ) for track in tracks])
    steps = [([block], after(block)) for block in blocks_of(samples, RATE_HZ)]
    return models_in(Agent("site", "a", [sensor], Instant(WALL_S, 0)), steps)


RUN_WITH = {MILL_MODELS: run_mill, SOUND_CARD_OFF: run_sound_card}


@pytest.mark.parametrize("name", [name for name, one in MODELS.items() if one.switch in RUN_WITH])
def test_a_stations_switch_stops_its_model(name, tmp_path):
    switch = MODELS[name].switch
    assert name in RUN_WITH[switch](tmp_path / "on", {})
    assert name not in RUN_WITH[switch](tmp_path / "off", switch.setting(name))


@pytest.mark.parametrize(("off", "left"), [("thunder", "sferic"), ("sferic", "thunder")])
def test_one_sound_model_runs_while_the_other_is_off(off, left, tmp_path):
    assert run_sound_card(tmp_path, {"off": [off]}) == {left}


@pytest.mark.parametrize("name", ["thundr", "nowcast"])
def test_a_sound_card_refuses_to_switch_off_what_it_does_not_run(name, tmp_path):
    with pytest.raises(InputError, match=f"{name} is not a model .* use thunder, sferic"):
        run_sound_card(tmp_path, {"off": [name]})


def test_a_model_that_is_not_in_the_registry_is_not_installed(tmp_path):
    manifest, graph = read_model(shipped("field"))
    write_model(tmp_path, manifest.model_copy(update={"task": "other"}), graph)
    config = tmp_path / "hub.toml"
    config.write_text('site = "s"\n[[zone]]\nname = "a"\nlat = 0\nlon = 0\n')
    with pytest.raises(InputError, match="other, which Fulmen does not know"):
        fulmen("models", "install", tmp_path, tmp_path, "--config", config)
