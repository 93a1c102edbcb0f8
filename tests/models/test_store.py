import json

import pytest

from fulmen_core.errors import InputError
from fulmen_models.model import Manifest, read_model, write_model
from fulmen_models.store import MAX_BUNDLE_BYTES, ModelStore

MANIFEST = Manifest(task="field", feature_version=1, channels=[], units=[], cadence_s=60)


@pytest.fixture
def hub(tmp_path):
    store = ModelStore(tmp_path / "hub")
    for graph in (b"\xfffirst", b"\xffsecond"):
        write_model(tmp_path / "trained", MANIFEST, graph)
        store.install(tmp_path / "trained")
    return store


@pytest.fixture
def station(tmp_path, hub):
    store = ModelStore(tmp_path / "station")
    assert store.receive("field", hub.pack("field"))
    return store


def graph_in_use(store):
    return read_model(store.current("field"))[1]


def test_a_station_follows_the_hub_back_to_the_shipped_model(hub, station):
    assert graph_in_use(station) == b"\xffsecond"
    assert not station.receive("field", hub.pack("field"))
    hub.roll_back("field")
    assert station.receive("field", hub.pack("field"))
    assert graph_in_use(station) == b"\xfffirst"
    hub.roll_back("field")
    assert station.receive("field", hub.pack("field"))
    assert station.current("field") is None
    with pytest.raises(InputError, match="no field model is installed"):
        hub.roll_back("field")


def test_a_bad_parcel_leaves_the_model_in_use(hub, station):
    bundle = json.loads(hub.pack("field"))
    for task, payload, cause in [
        ("field", json.dumps(bundle | {"graph": "AAAA"}).encode(), "checksum"),
        ("field", b"{", "JSON"),
        ("field", b" " * (MAX_BUNDLE_BYTES + 1), "larger"),
        ("thunder", hub.pack("field"), "is a field model"),
        ("../field", b"{}", "cannot be a name"),
    ]:
        with pytest.raises(InputError, match=cause):
            station.receive(task, payload)
    assert graph_in_use(station) == b"\xffsecond"


def test_a_damaged_copy_is_mended_by_the_next_parcel(hub, station):
    (station.current("field") / "model.onnx").write_bytes(b"worn card")
    assert station.receive("field", hub.pack("field"))
    assert graph_in_use(station) == b"\xffsecond"
