"""Which zone is which, and the digests that stored data goes by."""

import pytest

from fulmen_core.errors import InputError
from fulmen_core.rules.identity import zone_ids
from fulmen_core.rules.policy import Zone
from fulmen_core.settings import validate
from fulmen_hub.settings.hub import HubConfig
from support.sites import at


def zones(*written):
    """Each is `name@km` or `name=id@km`."""
    found = []
    for one in written:
        names, _, km = one.partition("@")
        name, _, key = names.partition("=")
        found.append(Zone.model_validate({"name": name, "id": key or None, **at(int(km))}))
    return found


@pytest.mark.parametrize(
    ("before", "after", "ids"),
    [
        ({}, ["a@0", "b=x@1"], ["a", "x"]),
        ({"a": "a@0"}, ["b@0"], ["a"]),
        ({"a": "b@0"}, ["b@5"], ["a"]),
        ({"a": "a@0"}, ["b@5"], ["b"]),
        ({"a": "a@0"}, ["b=a@5"], ["a"]),
        ({"a": "a@0", "b": "b@1"}, ["c@1", "d@0"], ["b", "a"]),
        ({"a": "a@0", "b": "b@0"}, ["c@0"], ["c"]),
        ({"a": "a@0"}, ["b@0", "c@0"], ["b", "c"]),
        ({"a": "a@0", "b": "b@1"}, ["b=a@0", "a=b@1"], ["a", "b"]),
        ({"a": "b@0"}, ["a@5", "b@0"], ["a-2", "a"]),
        ({"a": "a@0"}, ["a@5", "b=a@0"], ["a-2", "a"]),
    ],
)
def test_an_id_outlives_a_name_where_that_is_plain(before, after, ids):
    known = dict(zip(before, zones(*before.values()), strict=True))
    assert list(zone_ids(zones(*after), known).values()) == ids


def test_two_zones_cannot_share_a_written_id():
    twins = [{"name": name, "id": "x", **at(0)} for name in "ab"]
    with pytest.raises(InputError, match="zone id 'x' is given 2 times"):
        validate(HubConfig, {"site": "s", "zone": twins}, "hub.toml")


def test_stored_versions_stay_as_they_were_before_zones_had_ids():
    zone = Zone.model_validate({"name": "pad", "id": "other", "lat": 28.5, "lon": -80.6})
    assert (zone.version, zone.measuring_version) == ("6b0f78388854", "e1a09dab91ff")
