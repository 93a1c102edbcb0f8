import math

import numpy as np
import pytest
import shapely
from pykrige.ok import OrdinaryKriging

from fulmen_core.geometry import Place, Plane
from fulmen_hub.decide.locate.kriging import Kriging
from fulmen_models.simulator.scenarios import demo_storm

PLANE = Plane(Place(28.55, -80.62))
SITES_KM = np.random.default_rng(0).uniform(-14, 14, (30, 2))


def mills_at(sites_km):
    return {str(n): Place(*map(float, PLANE.to_degrees(*at))) for n, at in enumerate(sites_km)}


def map_of(sites_km, values):
    kriging = Kriging(PLANE, mills_at(sites_km), half_width_km=20, cells=41)
    return kriging.update({str(n): value for n, value in enumerate(values)}, 0.0)


def threatened(field_map, east_km, north_km):
    spot = shapely.Point(*PLANE.to_degrees(east_km, north_km))
    return any(shapely.Polygon(threat.outline).contains(spot) for threat in field_map.threats)


def test_field_and_uncertainty_agree_with_pykrige_after_a_fit_and_a_dropout():
    values = 4000 * np.sin((SITES_KM @ [0.5, -0.85]) / 4)
    kriging = Kriging(PLANE, mills_at(SITES_KM), cells=40)
    kriging.update({str(n): value for n, value in enumerate(values)}, 0.0)
    ours = kriging.update({str(n): values[n] for n in range(3, 30)} | {"0": math.nan}, 1.0)
    fit = kriging.variogram
    assert fit.stretch > 1.5
    assert math.degrees(fit.angle_rad) == pytest.approx(30, abs=10)
    field, variance = OrdinaryKriging(
        *SITES_KM[3:].T,
        values[3:],
        "exponential",
        [1.0, fit.range_km * math.sqrt(fit.stretch), 0.0],
        anisotropy_scaling=fit.stretch,
        anisotropy_angle=math.degrees(fit.angle_rad),
    ).execute("grid", ours.axis_km, ours.axis_km)
    seen = np.isfinite(ours.field_v_per_m)
    assert seen.mean() > 0.6
    np.testing.assert_allclose(ours.field_v_per_m[seen], field[seen], atol=0.5)
    root_sill = ours.uncertainty_v_per_m[seen] / np.sqrt(variance[seen])
    np.testing.assert_allclose(root_sill, root_sill.mean(), rtol=0.01)


@pytest.mark.parametrize(("sites_km", "values"), [([], []), ([(0, 0), (3, 0)], [math.nan])])
def test_with_no_working_mill_the_map_is_unknown_and_not_calm(sites_km, values):
    blank = map_of(sites_km, values)
    assert np.isnan(blank.field_v_per_m).all()
    assert np.isnan(blank.uncertainty_v_per_m).all()
    assert blank.threats == ()


def test_one_mill_speaks_for_five_nautical_miles_with_growing_doubt():
    lone = map_of([(0, 0)], [-2000.0])
    assert lone.field_v_per_m[20, 29] == pytest.approx(-2000)
    assert np.isnan(lone.field_v_per_m[20, 30])
    assert lone.uncertainty_v_per_m[20, 29] > 500 > 10 > lone.uncertainty_v_per_m[20, 20]
    assert threatened(lone, 8, 0)
    assert not threatened(lone, 11, 0)


def test_the_ground_between_opposite_fields_is_threatened():
    pair = map_of([(-4, 0), (4, 0)], [5000.0, -5000.0])
    assert pair.field_v_per_m[20, 20] == pytest.approx(0, abs=1)
    assert len(pair.threats) == 1
    assert threatened(pair, 0, 0)


def test_mills_on_one_site_are_averaged_and_the_stronger_threatens():
    twins = map_of([(0, 0), (0, 0), (6, 0)], [-1600.0, 200.0, 100.0])
    assert twins.field_v_per_m[20, 20] == pytest.approx(-700, abs=1)
    assert threatened(twins, 0, 0)
    assert not threatened(twins, 6, 0)


@pytest.mark.parametrize("value", [0.0, 150.0, 3000.0])
def test_equal_readings_give_a_flat_map(value):
    flat = map_of(SITES_KM, [value] * 30)
    assert np.nanmax(np.abs(flat.field_v_per_m - value)) < 0.1
    assert len(flat.threats) == (value > 1000)


def test_two_storms_are_two_areas_and_a_calm_eye_is_no_third():
    apart = map_of([(-12, 0), (12, 0), (0, -7), (0, 0), (0, 7)], [2000, -4000, 90, 100, 110])
    assert [round(threat.peak_v_per_m) for threat in apart.threats] == [4000, 2000]
    assert apart.threats[0].centre.lon > PLANE.origin.lon > apart.threats[1].centre.lon
    eye = map_of([(0, 0), (5, 0), (-5, 0), (0, 5), (0, -5)], [0.0] + [3000.0] * 4)
    assert len(eye.threats) == 1
    assert threatened(eye, 0, 0)


def test_a_threat_follows_a_simulated_storm():
    storm, mills = demo_storm(PLANE.origin, 0.0), mills_at(SITES_KM)
    kriging = Kriging(PLANE, mills, cells=60)
    threats = []
    for time_s in np.arange(60, 86) * 60.0:
        means = {name: float(storm.minute_means_v_per_m(at, time_s)) for name, at in mills.items()}
        threats.append(kriging.update(means, time_s).threats[0])
    first, last = threats[0], threats[-1]
    assert first.motion is None
    centre_km = PLANE.to_km(last.centre.lat, last.centre.lon)
    assert math.dist(centre_km, storm.cells[0].centre_km(time_s)) < 3
    motions = [threat.motion for threat in threats[10:]]
    assert np.median([motion.speed_km_per_h for motion in motions]) == pytest.approx(25, abs=10)
    assert np.median([motion.heading_deg for motion in motions]) == pytest.approx(61, abs=15)
