"""Checks ONNX files with ONNX's own checker and runs them. Reads a JSON list of jobs and prints their outputs."""

import base64
import json
import sys

import numpy as np
import onnx
import onnxruntime


def describe(port):
    tensor = port.type.tensor_type
    shape = [axis.dim_value if axis.HasField("dim_value") else -1 for axis in tensor.shape.dim]
    return [port.name, onnx.TensorProto.DataType.Name(tensor.elem_type), shape]


def run(job):
    content = base64.b64decode(job["model"])
    model = onnx.load_from_string(content)
    onnx.checker.check_model(model, full_check=True)
    result = {"ports": [describe(port) for port in [*model.graph.input, *model.graph.output]]}
    if "inputs" in job:
        dtypes = {x.name: onnx.helper.tensor_dtype_to_np_dtype(x.type.tensor_type.elem_type) for x in model.graph.input}
        feeds = {name: np.array(value, dtypes[name]) for name, value in job["inputs"].items()}
        outputs = onnxruntime.InferenceSession(content).run(None, feeds)
        result["outputs"] = {port.name: value.tolist() for port, value in zip(model.graph.output, outputs, strict=True)}
    return result


json.dump([run(job) for job in json.load(sys.stdin)], sys.stdout)
