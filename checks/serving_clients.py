"""Calls a server with real clients, under checks/onnx-python: serving_clients.py HOST:PORT MODEL TABLE.csv PREDICTIONS.csv

It fails unless every answer for the table is the one in the predictions, which have all probabilities.
"""

import json
import os
import sys
import urllib.request

import numpy as np
import pandas as pd
import tritonclient.http as triton
from prometheus_client.parser import text_string_to_metric_families
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

address, model, table_file, predictions_file = sys.argv[1:]
table, expected = pd.read_csv(table_file), pd.read_csv(predictions_file)
TOKEN = {"Authorization": f"Bearer {os.environ['LOCKSTEP_SERVE_TOKEN']}"}


def compare(found: dict[str, np.ndarray], names: list[str]) -> None:
    assert list(found) == names, list(found)
    for name, column in found.items():
        if name == "prediction":
            assert [each.decode() if isinstance(each, bytes) else each for each in column] == list(expected[name])
        else:
            np.testing.assert_allclose(column.astype(float), expected[name], atol=1e-5)


def call(path: str, body: str | None = None, kind: str = "application/json") -> str:
    request = urllib.request.Request(f"http://{address}{path}", body.encode() if body else None, TOKEN | {"Content-Type": kind})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as response:
        return response.read().decode()


def as_mlflow_sends() -> None:
    bodies = [
        (json.dumps({"dataframe_split": table.to_dict("split")}), "application/json"),
        (json.dumps({"dataframe_records": table.to_dict("records")}), "application/json"),
        (json.dumps({"inputs": table.to_dict("list")}), "application/json"),
        (table.to_csv(), "text/csv"),
    ]
    for body, kind in bodies:
        answers = pd.DataFrame(json.loads(call("/invocations", body, kind))["predictions"])
        compare({name: answers[name].to_numpy() for name in answers}, ["prediction", "probability"])


def tensor(name: str, values: np.ndarray, binary: bool = True) -> triton.InferInput:
    given = triton.InferInput(name, values.shape, np_to_triton_dtype(values.dtype))
    given.set_data_from_numpy(values, binary_data=binary)
    return given


def with_triton() -> None:
    """This client writes into the headers that it is given."""
    client = triton.InferenceServerClient(address)
    assert client.is_server_live() and client.is_server_ready() and client.is_model_ready(model)
    assert "binary_tensor_data" in client.get_server_metadata(TOKEN)["extensions"]
    inputs = client.get_model_metadata(model, headers=dict(TOKEN))["inputs"]
    described = {
        each["name"]: table[each["name"]].to_numpy(float)
        if each["datatype"] == "FP64"
        else np.array([str(cell) for cell in table[each["name"]].fillna("")], object)
        for each in inputs
    }
    typed = described | {"size": table["size"].to_numpy(np.float32)[:, None], "id": table["id"].to_numpy(np.uint64)}
    for columns, binary in (described, True), (described, False), (typed, True):
        tensors = [tensor(name, values, binary) for name, values in columns.items()]
        result = client.infer(model, tensors, headers=dict(TOKEN))
        compare({each["name"]: result.as_numpy(each["name"]) for each in result.get_response()["outputs"]}, list(expected)[:2])
        outputs = [triton.InferRequestedOutput(name, binary_data=place % 2 == 0) for place, name in enumerate(expected)]
        result = client.infer(model, tensors, outputs=outputs, headers=dict(TOKEN))
        compare({name: result.as_numpy(name) for name in expected}, list(expected))
    for given, headers, message in (tensors[1:], dict(TOKEN), 'no column "size"'), (tensors, {}, "needs its token"):
        with np.testing.assert_raises_regex(InferenceServerException, message):
            client.infer(model, given, headers=headers)


def with_prometheus() -> None:
    samples = [sample for family in text_string_to_metric_families(call("/metrics")) for sample in family.samples]
    unseen = {each.labels["column"]: each.value for each in samples if each.name == "lockstep_unseen_categories_total"}
    [rows] = [each.value for each in samples if each.name == "lockstep_rows_total"]
    assert unseen["city"] == rows / len(table) * (table["city"] == "Bergen").sum() > 0, unseen


as_mlflow_sends()
with_triton()
with_prometheus()
