from dataclasses import replace

import numpy as np
import pytest

from fulmen_core.errors import InputError
from fulmen_core.geometry import Place
from fulmen_models.echo.features import AHEAD, echo_features, on_the_ground
from fulmen_models.gridded.motion import carried, motion
from fulmen_models.gridded.scene import Scene, grid_around, position
from fulmen_models.gridded.schedule import issue_times
from fulmen_models.nowcast.strike_archive import StrikeArchive, grid_over
from fulmen_models.outlook.features import outlook_features
from fulmen_models.outlook.simulation import outlook_scene
from fulmen_models.readers.frames import SiteFrame
from fulmen_models.readers.grid import Grid
from fulmen_models.readers.recordings import frames_of, on_grid
from fulmen_models.simulator.scenarios import demo_storm
from fulmen_models.simulator.weather_files import write_wrfout
from fulmen_models.simulator.wrf import atmosphere, wrf_fields
from support.storms import HERE, NOW_S, east_of_here, travelling_storm

TINY = Grid.around(HERE, 4, 4)


def blob(row, column, shape=(48, 112)):
    rows, columns = np.indices(shape)
    values = np.exp(-((rows - row) ** 2 + (columns - column) ** 2) / 4).astype("f4")
    return values * (values > 0.05)


def test_storms_far_apart_each_keep_their_own_motion():
    found = motion(np.array([blob(20 + 2 * k, 10) + blob(24, 104 - 3.5 * k) for k in range(4)]))
    assert found[:, 26, 10] == pytest.approx([2, 0], abs=0.3)
    assert found[:, 24, 94] == pytest.approx([0, -3.5], abs=0.3)


def test_nothing_moves_where_there_is_nothing():
    assert np.abs(motion(np.zeros((4, 10, 10), "f4"))).max() < 1e-6


def test_carrying_moves_a_map_along_the_flow():
    flow = np.broadcast_to(np.reshape([2, -3], (2, 1, 1)), (2, 48, 112))
    np.testing.assert_allclose(carried(blob(10, 10), flow), blob(12, 7))


def test_echo_stands_still_in_its_own_frame_and_moves_on_the_ground():
    frames, per_step = echo_features(np.array([60 * blob(20, 20 + 2 * k) for k in range(4)]))
    assert {frame[1].argmax() for frame in frames} == {blob(20, 26).argmax()}
    ahead = on_the_ground(np.array([frames[-1, 1]] * AHEAD), per_step)
    assert ahead[2].argmax() == blob(20, 32).argmax()


def test_a_grid_has_room_around_every_place_even_across_the_date_line():
    places = [Place(-17, 179.9), Place(-17.5, -179.5)]
    grid = grid_around(places)
    cells = np.transpose(position(grid, [-17, -17.5], [179.9, -179.5]))
    assert (cells > 27).all()
    assert (np.subtract(grid.shape, cells) > 28).all()
    with pytest.raises(InputError, match="2000 km"):
        grid_around([HERE, east_of_here(2100)])


def flat(time_s, value, known_s=None):
    values = np.broadcast_to(np.float32(value), TINY.shape)
    return SiteFrame(time_s, time_s if known_s is None else known_s, {"dbz": values})


def test_a_missing_late_or_stale_frame_is_nan_and_never_calm():
    radar = [flat(-1860, 1), flat(-660, 3), flat(-60, 4), flat(-30, 9, known_s=5)]
    scene = Scene(TINY, 0, frames={"radar": radar})
    np.testing.assert_equal(scene.past("radar", "dbz", 4, 600)[:, 0, 0], [1, np.nan, 3, 4])
    assert np.isnan(replace(scene, now_s=1300).past("radar", "dbz", 4, 600)).all()


def test_a_second_radar_fills_what_the_first_cannot_see():
    scene = Scene(TINY, 0, frames={"radar": [flat(-10, [np.nan, 30]), flat(-100, 20)]})
    assert scene.past("radar", "dbz", 1, 600)[0, 0].tolist() == [20, 30]


def test_the_latest_known_run_speaks_for_an_hour():
    runs = [flat(3600, value, known_s) for value, known_s in ((1, -9000), (2, -100), (3, 100))]
    assert Scene(TINY, 0, frames={"wrf": runs}).maps("wrf", "dbz", np.array([3600])).max() == 2


def test_outlook_features_hold_nothing_from_the_future():
    scene = outlook_scene(np.random.default_rng(0))
    past = replace(scene, strikes=scene.strikes.between(-np.inf, 0))
    assert 0 < len(past.strikes) < len(scene.strikes)
    np.testing.assert_equal(outlook_features(scene, "hstn"), outlook_features(past, "hstn"))


def test_a_simulated_wrfout_reads_back_as_the_fields_that_training_uses(tmp_path):
    grid, cells, time_s = Grid.around(HERE, 24, 4), demo_storm(HERE, NOW_S).cells, NOW_S + 3600
    write_wrfout(tmp_path / "wrfout", atmosphere(cells, grid, time_s), grid, time_s, NOW_S)
    [frame] = on_grid(frames_of("wrf", [tmp_path]), grid)
    assert (frame.time_s, frame.known_s) == pytest.approx((time_s, NOW_S), abs=1e-3)
    for name, expected in wrf_fields(cells, grid, time_s).items():
        np.testing.assert_allclose(frame.fields[name], expected, rtol=0.15, atol=1e-3)
    with pytest.raises(InputError, match="holds wrf data, not radar data"):
        list(frames_of("radar", [tmp_path]))


def test_forecasts_are_learnt_only_where_coverage_is_unbroken():
    assert issue_times([(10, 1000), (1100, 1300)], 100, 200, 300).tolist() == [
        300,
        400,
        500,
        600,
        700,
    ]


def test_ground_that_nobody_watched_is_not_taught_as_calm():
    storm = travelling_storm(to_s=3600)
    spread = replace(storm, lat=storm.lat + np.random.default_rng(0).uniform(-0.3, 0.3, len(storm)))
    archive = StrikeArchive("one storm", grid_over(spread), spread, np.array([NOW_S]))
    labels = archive.example(np.random.default_rng(0)).struck
    assert np.isnan(labels).mean() > 0.5
    assert np.nanmean(labels[-1].astype(float)) > 0.3
