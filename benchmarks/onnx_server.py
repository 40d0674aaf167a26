"""What serving.py compares with: FastAPI on an exported model, written for speed. uvicorn runs it, under checks/onnx-python.

It validates nothing, and runs the model on the event loop's own thread, which beats FastAPI's pool of threads.
"""

import os

import numpy as np
import onnxruntime
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(os.environ["MODEL"], options, providers=["CPUExecutionProvider"])
TYPES = {each.name: object if each.type == "tensor(string)" else np.float32 for each in session.get_inputs()}
OUTPUTS = ["prediction", "probability"]
app = FastAPI()


@app.post("/invocations")
async def invocations(request: Request) -> JSONResponse:
    rows = (await request.json())["dataframe_records"]
    answers = session.run(OUTPUTS, {name: np.array([row[name] for row in rows], kind) for name, kind in TYPES.items()})
    columns = [column.tolist() for column in answers]
    return JSONResponse({"predictions": [dict(zip(OUTPUTS, row, strict=True)) for row in zip(*columns, strict=True)]})
