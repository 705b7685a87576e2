"""
Tries `triton_python_backend_utils` with right and wrong arguments. Each probe is an expression, which is evaluated with
each of its values as `x`. A request names one such case, or none to get the names of all.
"""

import asyncio
import collections  # noqa: F401 (the probes use it)
import inspect
import json
import pathlib  # noqa: F401 (the probes use it)
import struct
import threading
import types  # noqa: F401 (the probes use it)

import numpy as np
import triton_python_backend_utils as pb

ONCE = ["None"]
TEXTS = ["'mix'", "b'mix'", "bytearray(b'mix')", "np.str_('mix')", "np.bytes_(b'mix')", "'é'.encode()", "''", "b''"]
TEXTS += ["None", "1", "['mix']", "np.array([b'mix'], object)", "pathlib.PurePath('mix')", r"'\ud800'", r"b'\xff'"]
INTEGERS = ["0", "1", "True", "np.int32(1)", "np.uint64(1)", "np.True_", "np.array(1)", "np.array([1])"]
INTEGERS += ["np.array([1, 1])", "1.0", "np.float32(1)", "np.float64(1)", "'1'", "b'1'", "None", "-1", "2**32", "2**64"]
NUMBERS = ["1.5", "1", "True", "np.float32(1.5)", "np.int64(1)", "np.array([1.5])", "np.ones(2)", "'1'", "None", "-1"]
NUMBERS += ["10**400"]
BOOLS = ["False", "True", "0", "1", "np.True_", "0.0", "None", "''", "'no'", "[]"]
KINDS = ["0", "1", "'INFO'", "None", "pb.Logger.ERROR", "pb.TritonError.NOT_FOUND", "pb.MetricFamily.GAUGE"]
KINDS += ["pb.TRITONSERVER_MEMORY_CPU"]
DTYPES = [f"np.{name}{bits}" for name in ("int", "uint") for bits in (8, 16, 32, 64)]
DTYPES += ["np.float16", "np.float32", "np.float64", "np.bool_", "np.object_", "np.bytes_", "np.str_", "np.complex64"]
DTYPES += ["np.longlong", "np.ulonglong", "bool", "int", "float", "object", "bytes", "np.dtype('f4')", "np.dtype('S3')"]
DTYPES += ["np.dtype('>f4')", "'float32'", "None"]
ARRAYS = ["A", "GRID", "GRID.T", "GRID[:, ::2]", "np.array(1.5)", "np.zeros((0, 2))", "np.float32(1)", "[1, 2]"]
ARRAYS += ["None", "b'a'", "np.array([b'a', 'é', 1, None], object)", "np.array([b'a', b'bc'])", "np.array(['a'])"]
ARRAYS += ["np.array([], object)", "np.ma.array([1])", "np.array([True])"]
PARAMETERS = ["{}", "{'a': 1, 'b': True, 'c': 'é'}", "{'a': 1.5}", "{'a': b'b'}", "{b'a': 1}", "{1: 1}", "{'a': None}"]
PARAMETERS += ["{'a': np.int64(1)}", "{'a': np.str_('b')}", "{'a': [1]}", "{'a': 2**64}", "None", "'{}'", "[('a', 1)]"]
PARAMETERS += ["collections.OrderedDict(a=1)", "types.MappingProxyType({'a': 1})"]
LABELS = ["{}", "{'a': 'b'}", "{'a': 1}", "{'a': b'b'}", "{1: 'b'}", "{'a b': 'c'}", "None", "[('a', 'b')]", "'a'"]
BUCKETS = ["[1, 2.5]", "(1, 2)", "np.array([1.0, 2.0])", "range(3)", "[]", "None", "[2, 1]", "['1']", "1", "{1, 2}"]
PORTS = ["{**PORT, 'name': 'new'}", "PORT", "{**PORT, 'dims': [5]}", "{**PORT, 'data_type': 'TYPE_BOOL'}", "{}", "None"]
PORTS += ["{'name': 'new'}", "{**PORT, 'name': 'new', 'optional': True}", "{**PORT, 'reshape': {}}"]
PORTS += ["{**PORT, 'name': 'new', 'data_type': 'FP32'}", "{**PORT, 'optional': True}"]
CONFIGS = ["CONFIG", "{}", "{'model_transaction_policy': {'decoupled': True}}", "None"]


def lists_of(item):
    forms = ["[@]", "(@,)", "[]", "{@}", "iter([@])", "(each for each in [@])", "{0: @}.values()", "{@: 0}", "@"]
    forms += ["collections.deque([@])", "np.array([@], object)", "None", "[None]", "[1]", "[[@]]"]
    return [form.replace("@", item) for form in forms]


PROBES = {
    "[name for name in NAMES if not hasattr(pb, name)]": ONCE,
    "{name: getattr(pb, name) for name in NAMES if name.startswith('TRITONSERVER_RE')}": ONCE,
    "pb.TRITON_STRING_TO_NUMPY": ONCE,
    "pb.TritonModelException.__mro__[1]": ONCE,
    "[x.name, x.value, int(x), x == int(x)]": [*KINDS[4:], "pb.Logger.INFO", "pb.Logger.VERBOSE"],
    "pb.Logger.LogLevel.INFO == pb.Logger.INFO": ONCE,
    "pb.Tensor(x, A).name()": TEXTS,
    "pb.Tensor('t', x)": ARRAYS,
    "pb.Tensor('t', np.zeros(1, x)).as_numpy().dtype.kind": DTYPES,
    "T.triton_dtype()": ONCE,
    "pb.Tensor(name='t', numpy_array=A)": ONCE,
    "np.shares_memory(pb.Tensor('t', A).as_numpy(), A)": ONCE,
    "pb.Tensor('t', x).to_dlpack()": ["A", "GRID.T", "np.array([True])", "np.array([b'a'], object)"],
    "np.from_dlpack(pb.Tensor('t', A))": ONCE,
    "T.__dlpack__(stream=x)": ["None", "1", "'a'"],
    "T.__dlpack_device__()": ONCE,
    "pb.Tensor.from_dlpack(x, T).name()": TEXTS,
    "pb.Tensor.from_dlpack('t', x)": ["T", "T.to_dlpack()", "used_capsule()", "None", "[1]", "A", "A.__dlpack__()"],
    "pb.Tensor.from_dlpack('t', x).as_numpy().flags.writeable": ["T", "T.to_dlpack()"],
    "np.shares_memory(pb.Tensor.from_dlpack('t', T).as_numpy(), A)": ONCE,
    "pb.Tensor.from_dlpack('t', pb.Tensor('t', np.ones(1, x)))": DTYPES[:12],
    "pb.TritonError(x).message()": TEXTS,
    "pb.TritonError('m', x).code().name": KINDS,
    "pb.TritonError(message='m', code=getattr(pb.TritonError, x)).code().value": [
        repr(code)
        for code in ["UNKNOWN", "INTERNAL", "NOT_FOUND", "INVALID_ARG", "UNAVAILABLE", "UNSUPPORTED", "CANCELLED"]
    ],
    "pb.TritonError(x)": ["ValueError('m')"],
    "pb.TritonError('m').code() == pb.TritonError.INTERNAL": ONCE,
    "pb.PreferredMemory(x)": KINDS,
    "pb.PreferredMemory(preferred_memory_type=pb.TRITONSERVER_MEMORY_CPU, preferred_device_id=x)": INTEGERS,
    "pb.InferenceResponse(x).output_tensors()": lists_of("T"),
    "pb.InferenceResponse(error=x)": ["None", "pb.TritonError('m')", "'m'", "pb.TritonModelException('m')"],
    "pb.InferenceResponse(output_tensors=[T], error=pb.TritonError('m'))": ONCE,
    "pb.InferenceResponse()": ONCE,
    "pb.InferenceRequest('id', 7, [T], ['X'], 'mix', 1, 2, 3)": ONCE,
    "pb.InferenceRequest(**x)": [
        "dict(inputs=[], requested_output_names=[])",
        "dict(model_name='m', requested_output_names=[])",
        "dict(model_name='m', inputs=[])",
    ],
    "call(priority=1)": ONCE,
    "call(request_id=x).request_id()": TEXTS,
    "call(correlation_id=x).correlation_id()": [*INTEGERS, "np.str_('a')"],
    "call(inputs=x).inputs()": lists_of("T"),
    "call(requested_output_names=x).requested_output_names()": [*lists_of("'X'"), "[b'X']", "np.array(['X'])"],
    "call(model_name=x).exec().has_error()": TEXTS,
    "call(model_version=x).exec().has_error()": INTEGERS,
    "call(flags=x).flags()": INTEGERS,
    "call(timeout=x).timeout()": INTEGERS,
    "call(preferred_memory=x).exec()": ["pb.PreferredMemory(pb.TRITONSERVER_MEMORY_CPU, 0)", "None", "1"],
    "call(trace=x).exec()": ["request.trace()", "None", "1"],
    "json.loads(call(parameters=x).parameters())": PARAMETERS,
    "call().parameters()": ONCE,
    "(made := call()).set_flags(x) or made.flags()": INTEGERS,
    "call().exec(x)": BOOLS,
    "call().exec(decoupled=True).__iter__().__next__()": ONCE,
    "list(call(model_name='count', inputs=[pb.Tensor('N', np.array([x], np.int32))]).exec(True))": ["0", "2"],
    "call(**x).exec().has_error()": ["dict(inputs=[])", "dict(requested_output_names=['Z'])", "dict(inputs=[T, T])"],
    "call(model_name='nothing').exec(x)": ["False", "True"],
    "call().exec().output_tensors()[0].as_numpy().flags.writeable": ONCE,
    "in_thread(lambda: call().exec())": ONCE,
    "call().async_exec()": ONCE,
    "awaited(lambda: call().async_exec(x))": BOOLS,
    "call().trace().get_context()": ONCE,
    "request": ONCE,
    "request.trace().get_context()": ONCE,
    "request.inputs()[0].as_numpy().flags.writeable": ONCE,
    "[request.is_cancelled(), request.get_response_sender().is_cancelled()]": ONCE,
    "request.get_response_sender().send(x)": ["None", "1", "[pb.InferenceResponse()]"],
    "request.get_response_sender().send(flags=x)": INTEGERS,
    "pb.get_input_tensor_by_name(call(), x)": ["'A'", "b'A'", "'Z'", "None"],
    "pb.get_input_tensor_by_name(inference_request=x, name='A')": ["call()", "None", "[call()]"],
    "pb.get_output_tensor_by_name(pb.InferenceResponse([T]), x)": ["'A'", "b'A'", "'Z'", "None"],
    "pb.get_output_tensor_by_name(inference_response=x, name='A')": ["pb.InferenceResponse()", "None"],
    "pb.get_input_config_by_name(model_config=x, name='A')": [*CONFIGS, "json.dumps(CONFIG)"],
    "pb.get_output_config_by_name(model_config=x, name='A')": [*CONFIGS, "json.dumps(CONFIG)"],
    "pb.using_decoupled_model_transaction_policy(model_config=x)": [*CONFIGS, "json.dumps(CONFIG)"],
    "pb.triton_string_to_numpy(triton_type_string=x)": ["'TYPE_FP32'", "'TYPE_BF16'", "'FP32'", "b'TYPE_FP32'", "None"],
    "pb.triton_to_numpy_type(data_type=x)": [*map(str, range(15)), "np.int32(11)", "'TYPE_FP32'", "None", "[]"],
    "pb.numpy_to_triton_type(data_type=x)": [*DTYPES, "'nonsense'", "1"],
    "pb.serialize_byte_tensor(input_tensor=x)": [*ARRAYS, "np.array([np.bytes_(b'a')], object)"],
    "pb.deserialize_bytes_tensor(encoded_tensor=x)": [
        *(f"{kind}(WORDS)" for kind in ("bytes", "bytearray", "memoryview")),
        *("np.frombuffer(WORDS, np.uint8)", "b''", "()", "WORDS[:-1]", "WORDS[:2]", "'abcd'", "None", "4"),
    ],
    "pb.ModelConfig(x).as_dict()['name']": ["json.dumps(CONFIG)", "json.dumps(CONFIG).encode()", "CONFIG", "'{'"],
    "pb.ModelConfig(model_config=json.dumps(CONFIG)).as_dict()": ONCE,
    "configured('set_max_batch_size', max_batch_size=x)": ["8", "4", "2", "np.int64(8)", "8.0", "'8'", "None"],
    "configured('set_dynamic_batching', x)": ["{}", "{'sequence_batching': {}}", "{'dynamic_batching': {'a': 1}}"],
    "configured('add_input', input=x)": PORTS,
    "configured('add_output', output=x)": PORTS,
    "configured('set_model_transaction_policy', transaction_policy_dict=x)": [
        *("{'decoupled': True}", "{'decoupled': False}", "{}", "{'a': 1}", "None", "True")
    ],
    "pb.Logger.log(message=x)": TEXTS,
    "pb.Logger.log('m', level=x)": KINDS,
    "getattr(pb.Logger, x)(message=b'm')": ["'log_verbose'", "'log_info'", "'log_warn'", "'log_error'"],
    "pb.MetricFamily(x, 'd', pb.MetricFamily.GAUGE)": [*TEXTS[:5], *TEXTS[8:11], "'a b'"],
    "pb.MetricFamily(name='described', description=x, kind=pb.MetricFamily.GAUGE)": TEXTS[:5] + TEXTS[8:11],
    "pb.MetricFamily('kinds', 'd', x)": KINDS,
    "family('GAUGE').Metric(labels=x)": LABELS,
    "family('GAUGE').Metric(buckets=x)": ["None", "[1]"],
    "family('HISTOGRAM').Metric({'of': repr(x)}, x)": BUCKETS,
    "updated('COUNTER', 'increment', x)": NUMBERS,
    "updated('GAUGE', 'increment', x)": ["-1"],
    "updated('GAUGE', 'set', x)": NUMBERS,
    "updated(*x, 1)": ["'COUNTER', 'set'", "'COUNTER', 'observe'", "'GAUGE', 'observe'", "'HISTOGRAM', 'observe'"],
    "family('HISTOGRAM').Metric({}, [1]).observe(x)": NUMBERS,
    "pb.is_model_ready(model_name=x)": TEXTS,
    "pb.is_model_ready('mix', model_version=x)": ["'1'", "b'1'", "''", "'9'", "'a'", "'-1'", "1", "None"],
    "pb.load_model(model_name=x)": ["'nested'", "b'nested'", "'nothing'", "None", "1"],
    "pb.load_model('nested', config=x)": ["''", "b''", "'{'", "None", "{}"],
    "pb.load_model('nested', files=x)": ["None", "{}", "[]", "1", "{1: b''}", "{'file:1/a': 1}", "{'a': b''}"],
    "pb.unload_model(model_name=x)": ["'nothing'", "b'nothing'", "None", "1"],
    "pb.unload_model('nothing', unload_dependents=x)": BOOLS,
    "pb.get_model_dir()": ONCE,
}

NAMES = [
    "InferenceRequest",
    "InferenceResponse",
    "Logger",
    "MetricFamily",
    "ModelConfig",
    "PreferredMemory",
    "Tensor",
    "TritonError",
    "TritonModelException",
    "TRITONSERVER_MEMORY_CPU",
    "TRITONSERVER_MEMORY_GPU",
    "TRITONSERVER_REQUEST_FLAG_SEQUENCE_END",
    "TRITONSERVER_REQUEST_FLAG_SEQUENCE_START",
    "TRITONSERVER_REQUEST_RELEASE_ALL",
    "TRITONSERVER_REQUEST_RELEASE_RESCHEDULE",
    "TRITONSERVER_RESPONSE_COMPLETE_FINAL",
]
A = np.arange(4, dtype=np.float32).reshape(1, 4)
GRID = np.arange(6).reshape(2, 3)
WORDS = b"\1\0\0\0a\2\0\0\0bc"
PORT = {"name": "A", "data_type": "TYPE_FP32", "dims": [4]}
CONFIG = {"name": "m", "max_batch_size": 4, "input": [{**PORT, "optional": False}], "output": [PORT]}
FAMILIES = {}


def call(**given):
    usual = {"model_name": "mix", "inputs": [pb.Tensor("A", A)], "requested_output_names": ["X"]}
    return pb.InferenceRequest(**{**usual, **given})


def used_capsule():
    capsule = pb.Tensor("t", A).to_dlpack()
    pb.Tensor.from_dlpack("t", capsule)
    return capsule


def in_thread(work):
    results = []
    thread = threading.Thread(target=lambda: results.append(work()))
    thread.start()
    thread.join()
    return results


def awaited(start):
    async def wait():
        return await start()

    return asyncio.run(wait())


def configured(method, more=None, **given):
    config = pb.ModelConfig(json.dumps({**CONFIG, **(more or {})}))
    return [getattr(config, method)(**given), config.as_dict()]


def family(kind):
    if kind not in FAMILIES:
        FAMILIES[kind] = pb.MetricFamily(f"probed_{kind}", "d", getattr(pb.MetricFamily, kind))
    return FAMILIES[kind]


def updated(kind, method, value):
    metric = family(kind).Metric({"method": method}, [1] if kind == "HISTOGRAM" else None)
    before = metric.value() if method == "increment" else 0
    return [getattr(metric, method)(value), metric.value() - before]


def describe(value):
    """The type and the content, without what is each server's own."""
    if isinstance(value, pb.Tensor):
        return f"Tensor{describe((value.name(), value.shape(), value.is_cpu(), value.as_numpy()))}"
    if isinstance(value, pb.InferenceResponse):
        return f"Response{describe((value.output_tensors(), value.has_error(), value.error()))}"
    if isinstance(value, pb.InferenceRequest):
        methods = ["request_id", "correlation_id", "flags", "timeout", "parameters", "requested_output_names"]
        return f"Request{describe((*(getattr(value, name)() for name in methods), len(value.inputs())))}"
    if isinstance(value, np.ndarray):
        return f"array({value.dtype}, {value.shape}, {value.tolist()})"
    if hasattr(value, "__next__"):
        return f"iterator{describe(list(value))}"
    if type(value) in (list, tuple):
        return ("[{}]" if type(value) is list else "({})").format(", ".join(map(describe, value)))
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {describe(value[key])}" for key in sorted(value)) + "}"
    if inspect.isclass(value):
        return "np.bool_" if value is np.bool_ else value.__name__
    is_plain = type(value) in (type(None), bool, int, float, str, bytes, set)
    return repr(value) if is_plain else type(value).__name__


def outcome(expression, value, request):
    scope = {**globals(), "request": request, "T": pb.Tensor("A", A)}
    scope["x"] = eval(value, scope)
    try:
        return describe(eval(expression, scope))
    except Exception as error:
        return f"raises {'struct.error' if isinstance(error, struct.error) else type(error).__name__}"


CASES = {
    expression if values is ONCE else f"{expression} with {value}": (expression, value)
    for expression, values in PROBES.items()
    for value in values
}


class TritonPythonModel:
    def execute(self, requests):
        [request] = requests
        name = request.inputs()[0].as_numpy().item().decode()
        result = outcome(*CASES[name], request) if name else list(CASES)
        return [pb.InferenceResponse([pb.Tensor("RESULT", np.array([json.dumps(result)], object))])]
