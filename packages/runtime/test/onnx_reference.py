"""Writes ONNX models into the repository that is named, and prints what Python's ONNX Runtime makes of some requests."""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import parser

# Each is a graph, and the inputs of the requests to run.
MODELS = {
    "scalar": (
        "(int64 i) => (float[2] Y) <float[2,2] rows = {0, 0, 1, 3}> { row = Gather(rows, i) Y = Softmax<axis=0>(row) }",
        [{"i": np.array(1)}],
    ),
    # The declared shape of Y is wrong, and the true one depends on the values.
    "unique": (
        "(float[4] X) => (float[N] Y, float[4] Z) { Y = Unique(X) Z = Neg(X) }",
        [{"X": np.float32(x)} for x in ([1, 2, 3, 4], [1, 1, 2, 2], [5, 5, 5, 5])],
    ),
    "reshaped": (
        "(float[6] X, int64[2] S) => (float[A,B] Y) { r = Reshape(X, S) Y = Relu(r) }",
        [{"X": np.arange(6, dtype="f") - 2, "S": np.int64(shape)} for shape in ([2, 3], [3, 2], [2, 3])],
    ),
    "attention": (
        """(float[N,T,8] X) => (float[N,T,8] Y, float[N,T,8] Same, int64[3] S) {
            t = Transpose<perm=[0,2,1]>(X) s = MatMul(X, t) p = Softmax(s) v = MatMul(p, X)
            S = Shape(X) Y = Reshape(v, S) Same = Identity(X) }""",
        [],
    ),
    "defaulted": (
        "(float[N,2] X, float[N,2] W) => (float[N,2] Y) <float[1,2] W = {10, 20}> { Y = Add(X, W) }",
        [{"X": np.float32([[1, 2]])}, {"X": np.float32([[1, 2]]), "W": np.float32([[5, 6]])}],
    ),
    "optional": (
        """(float[1] X, optional(float[1]) O) => (float[1] Y) {
            has = OptionalHasElement(O)
            Y = If(has) <then_branch = a () => (float[1] y) { o = OptionalGetElement(O) y = Add(X, o) },
                         else_branch = b () => (float[1] z) { z = Neg(X) }> }""",
        [{"X": np.float32([1])}, {"X": np.float32([1]), "O": np.float32([5])}],
    ),
    "zipmap": (
        """(float[N,2] X) => (int64[N] label, seq(map(int64, float)) probabilities) {
            label = ArgMax<axis=1, keepdims=0>(X) probabilities = ai.onnx.ml.ZipMap<classlabels_int64s=[0, 1]>(X) }""",
        [],
    ),
    "lower": ('(string[4] X) => (string[4] Y) { Y = StringNormalizer<case_change_action="LOWER">(X) }', []),
    "quantized": (
        "(float[N,2] X) => (float[N,2] Y) { q, s, z = DynamicQuantizeLinear(X) Y = DequantizeLinear(q, s, z) }",
        [],
    ),
    "external": (
        """(float[2] X) => (float[2] Y) <float[2] W = {1, 2}, bool go = {1}> {
            b = Add(X, W) a = local.Shift(b)
            Y = If(go) <then_branch = t () => (float[2] y) <float[2] V = {10, 20}> { y = Add(a, V) },
                        else_branch = e () => (float[2] z) { z = Neg(a) }> }
        <domain: "local", opset_import: ["" : 18]>
        Shift (x) => (y) { c = Constant<value = float[2] {1000, 1000}>() y = Add(x, c) }""",
        [{"X": np.float32([100, 200])}],
    ),
}
MODELS["attention"][1].extend(
    {"X": np.random.default_rng(seed).normal(size=(2, length, 8)).astype("f")}
    for seed, length in enumerate([5, 5, 9, 5])
)


def describe(array):
    return {"shape": list(array.shape) or [1], "data": array.ravel().tolist()}


def as_raw(graph):
    """Only raw tensors can be moved to a file of their own."""
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    for tensor in [*getattr(graph, "initializer", []), *(attribute.t for attribute in attributes)]:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            tensor.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor), tensor.name))
    for attribute in attributes:
        as_raw(attribute.g)


cases = []
for name, (graph, requests) in MODELS.items():
    model = parser.parse_model(f'<ir_version: 8, opset_import: ["" : 18, "ai.onnx.ml" : 1, "local" : 1]> g {graph}')
    path = Path(sys.argv[1], name, "1", "model.onnx")
    path.parent.mkdir(parents=True)
    if name == "external":
        for body in (model.graph, *model.functions):
            as_raw(body)
        onnx.convert_model_to_external_data(model, location="weights", size_threshold=0, convert_attribute=True)
    onnx.save(model, path)
    for inputs in requests:
        session = onnxruntime.InferenceSession(path)
        outputs = zip([output.name for output in session.get_outputs()], session.run(None, inputs))
        given = {name: describe(array) for name, array in inputs.items()}
        cases.append({"model": name, "inputs": given, "outputs": {name: describe(array) for name, array in outputs}})

options = onnxruntime.SessionOptions()
options.optimized_model_filepath = str(Path(sys.argv[1], "unique", "1", "model.ort"))
options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
onnxruntime.InferenceSession(Path(sys.argv[1], "unique", "1", "model.onnx"), options)
print(json.dumps(cases))
