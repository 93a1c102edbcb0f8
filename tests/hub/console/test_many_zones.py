"""The API of a site with too many zones to send whole: groups, and only what has changed."""

import pytest

from support.districts import Districts
from support.servers import Mosquitto, wait_for


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("districts")
    with Mosquitto(folder) as broker, Districts(folder, broker) as site:
        yield site


@pytest.fixture
def site(running):
    running.begin_clear()
    return running


def test_an_action_on_a_group_reaches_its_zones_and_no_other(site):
    one, two = site.members("District 1"), site.members("District 2")
    hold = site.order("hold", group="District 1", duration_s=600).json()["id"]
    site.order("thunder_heard", group="District 2").raise_for_status()
    wait_for(lambda: site.at_level("warning") == one | two)
    site.order("acknowledge", group="District 1").raise_for_status()
    wait_for(lambda: site.hub.view.acknowledged.keys() >= one)
    assert not site.hub.view.acknowledged.keys() - one
    assert site.order("drill", group="District 2", duration_s=60).status_code == 409
    assert site.order("release", group="District 3", hold=hold).status_code == 409
    site.order("release", zone="z1", hold=hold).raise_for_status()
    site.calm(1)
    wait_for(lambda: site.at_level("warning") == (one | two) - {"z1"})
    site.order("release", group="District 1", hold=hold).raise_for_status()
    site.calm(1)
    wait_for(lambda: site.at_level("warning") == two)

    site.settle()
    for zone, actions in (("z2", ["Group District 2"]), ("z4", [])):
        log = site.operator.get("/api/v1/history/log", params={"kind": "action", "zone": zone})
        assert [line["title"] for line in log.json()] == actions


@pytest.mark.parametrize(
    "named", [{"group": "Nowhere"}, {"group": ""}, {"group": "District 1", "zone": "z1"}]
)
def test_a_mistaken_group_is_never_taken_for_all_zones(site, named):
    assert site.order("thunder_heard", **named).status_code == 422
    assert not site.at_level("warning")
