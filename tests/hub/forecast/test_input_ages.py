"""A feed's age, the frame store and the models agree on when an input is stale."""

import numpy as np
import pytest

from fulmen_core.clock import Instant
from fulmen_hub.decide.site import Site
from fulmen_hub.decide.view_builder import ViewBuilder
from fulmen_hub.settings.forecast import site_grid
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.status.inputs import inputs_of
from fulmen_hub.store.frames import FrameFolder
from fulmen_models.gridded.scene import Scene
from fulmen_models.readers.frames import SiteFrame
from support.sites import EPOCH_S, at


def site_with_a_frame(folder, kind, delay, ahead_s=0.0):
    feed = {"name": kind, "kind": kind, "folder": str(folder)} | ({"delay": delay} if delay else {})
    zone = {"name": "pitch", **at(0)}
    table = {"site": "field", "data_dir": folder, "zone": [zone], "feed": [feed]}
    config = HubConfig.model_validate(table)
    grid = site_grid(config.zones)
    frames = FrameFolder(config.state_dir / "frames", grid)
    frame = SiteFrame(EPOCH_S + ahead_s, EPOCH_S, {"field": np.ones(grid.shape, np.float32)})
    frames.add(kind, frame, EPOCH_S, config.feeds[0].delay_s)
    return config, grid, frames


def shown_as_well(config, now_s):
    now = Instant(now_s, now_s)
    [age] = inputs_of(config, ViewBuilder(Site(config, now)).view(now, now)).inputs
    return age.problem is None


@pytest.mark.parametrize(
    ("kind", "delay", "minutes"),
    [
        ("radar", None, 20),
        ("satellite", None, 30),
        ("weather", None, 90),
        ("satellite", "10 min", 10),
        ("satellite", "45 min", 30),
    ],
)
def test_a_feed_shows_a_problem_exactly_when_the_models_drop_it(tmp_path, kind, delay, minutes):
    config, grid, frames = site_with_a_frame(tmp_path, kind, delay)
    for now_s, fresh in ((EPOCH_S + 60 * minutes, True), (EPOCH_S + 60 * minutes + 1, False)):
        scene = Scene(grid, now_s, None, {kind: frames.fresh(kind, now_s)})
        used = np.isfinite(scene.past(kind, "field", 1, 0.0)).all()
        assert (used, shown_as_well(config, now_s)) == (fresh, fresh)


@pytest.mark.parametrize(("delay", "hours"), [(None, 24), ("36 h", 36)])
def test_a_model_run_lasts_as_long_as_its_feed_says(tmp_path, delay, hours):
    config, _, frames = site_with_a_frame(tmp_path, "wrf", delay, ahead_s=3600 * hours)
    for now_s, fresh in ((EPOCH_S + 3600 * hours, True), (EPOCH_S + 3600 * hours + 1, False)):
        assert (bool(frames.fresh("wrf", now_s)), shown_as_well(config, now_s)) == (fresh, fresh)
