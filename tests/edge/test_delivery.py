import pytest

from fulmen_core.clock import Instant
from fulmen_core.quality import Quality
from fulmen_edge.agent import run_stage
from fulmen_edge.contracts import Condition, Detected, MillSample
from fulmen_edge.detectors.field_model import DeliveredFieldModel
from fulmen_models.model import shipped
from fulmen_models.store import ModelStore
from support.damage import flipped


@pytest.mark.parametrize("name", ["manifest.json", "model.onnx"])
def test_a_damaged_model_is_a_fault_the_shipped_one_stands_in_and_the_hub_mends_it(tmp_path, name):
    store = ModelStore(tmp_path / "models")
    whole = (store.install(shipped("field")) / name).read_bytes()
    bundle = store.pack("field")
    samples = [MillSample(60.0 * n, 120.0, Quality.GOOD, 60.0) for n in (1, 2, 3)]
    for index in range(0, len(whole) - 1, len(whole) // 10):
        for content in (flipped(whole, index), whole[:index]):
            (store.current("field") / name).write_bytes(content)
            model = DeliveredFieldModel(tmp_path)
            fault, *findings = run_stage(model, samples, Instant(180, 180))
            assert "cannot load" in fault.problem
            assert any(isinstance(finding, Detected) for finding in findings)
            assert store.receive("field", bundle)
            assert run_stage(model, [], Instant(200, 200))[0] == Condition("model", None)
