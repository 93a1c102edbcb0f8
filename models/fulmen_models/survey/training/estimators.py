"""From scikit-learn estimators to one ONNX graph."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, compose, helper, numpy_helper
from skl2onnx import to_onnx
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning

from fulmen_models.survey.training.examples import Examples

OPSETS = {"": 17, "ai.onnx.ml": 3}


def fitted(estimator: Any, examples: Examples) -> Any:
    truth = examples.events.astype(int) if is_classifier(estimator) else examples.truth[:, 0]
    # The small networks are stopped early on purpose.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return estimator.fit(examples.inputs, truth)


def undersampled(build: Callable[[int], Any], examples: Examples, subsets: int) -> bytes:
    """The mean of one estimator for each balanced subset."""
    return mean_graph([fitted(build(seed), examples.balanced(seed)) for seed in range(subsets)])


def mean_graph(estimators: Sequence[Any]) -> bytes:
    """Input `x`; output `y`, the mean of their predictions or of their scores for the event."""
    width = estimators[0].n_features_in_
    # ONNX's support vector classifier keeps libsvm's sign, which puts the event's score first.
    column = -1 if hasattr(estimators[0], "predict_proba") else 0
    nodes, constants = [], [numpy_helper.from_array(np.array([column]), "column")]
    for number, estimator in enumerate(estimators):
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            model = to_onnx(
                estimator,
                np.zeros((1, width), np.float32),
                options={"zipmap": False} if is_classifier(estimator) else None,
                target_opset=OPSETS,
            )
        graph = compose.add_prefix_graph(model.graph, f"{number}/")
        nodes += [
            helper.make_node("Identity", ["x"], [graph.input[0].name]),
            *graph.node,
            helper.make_node("Gather", [graph.output[-1].name, "column"], [f"y{number}"], axis=1),
        ]
        constants += graph.initializer
    nodes.append(helper.make_node("Mean", [f"y{n}" for n in range(len(estimators))], ["y"]))
    x, y = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])
        for name, size in (("x", width), ("y", 1))
    )
    joined = helper.make_model(
        helper.make_graph(nodes, "mean", [x], [y], constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
        ir_version=8,
    )
    onnx.checker.check_model(joined)
    return bytes(joined.SerializeToString())
