"""Checks exported models with ONNX's checker, and runs them in ONNX Runtime. It needs checks/onnx-python.

Each argument is a model. One that has a JSON file of the same name is fed its `feeds`, and must give its `answers`.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

TOLERANCE = 1e-5


def feeds(model: onnx.ModelProto, rows: dict[str, list]) -> dict[str, np.ndarray]:
    types = {each.name: onnx.helper.tensor_dtype_to_np_dtype(each.type.tensor_type.elem_type) for each in model.graph.input}
    return {name: np.array(rows[name], dtype) for name, dtype in types.items()}


def worst_error(session: onnxruntime.InferenceSession, inputs: dict[str, np.ndarray], answers: dict, rows: slice) -> float:
    """Of a probability, or of a number as a share of the answers' range. Classes must be equal."""
    worst = 0.0
    outputs = session.run(list(answers), {name: values[rows] for name, values in inputs.items()})
    for (name, values), found in zip(answers.items(), outputs, strict=True):
        expected = np.array(values)
        if expected.dtype.kind != "f":
            np.testing.assert_array_equal(found, expected[rows], name)
            continue
        scale = 1 if name.startswith("probability") else np.ptp(expected)
        np.testing.assert_allclose(found, expected[rows], rtol=0, atol=TOLERANCE * scale, err_msg=name, strict=True)
        worst = max(worst, np.abs(found - expected[rows]).max(initial=0) / scale)
    return worst


def main() -> None:
    for path in map(Path, sys.argv[1:]):
        model = onnx.load(path)
        onnx.checker.check_model(model, full_check=True)
        if path.with_suffix(".json").exists():
            case = json.loads(path.with_suffix(".json").read_text())
            session, inputs = onnxruntime.InferenceSession(path), feeds(model, case["feeds"])
            count = len(next(iter(inputs.values())))
            parts = [slice(None), slice(0), *(slice(row, row + 1) for row in range(count))]
            print(f"{path.stem}: {max(worst_error(session, inputs, case['answers'], part) for part in parts):.1e}")


if __name__ == "__main__":
    main()
