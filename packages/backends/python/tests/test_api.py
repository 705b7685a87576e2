import json
import logging
import struct

import numpy as np
import pytest
import triton_python_backend_utils as pb

X = pb.Tensor("X", np.zeros(1))


def call(**options):
    return pb.InferenceRequest(**{"inputs": [X], "model_name": "m", **options})


def test_a_request_takes_its_arguments_in_tritons_order():
    memory = pb.PreferredMemory(pb.TRITONSERVER_MEMORY_CPU, 0)
    request = pb.InferenceRequest("id", "s", [X], ["Y"], "m", np.int64(2), 1, 50, memory, call().trace(), {"a": True})
    assert (request.request_id(), request.correlation_id(), request.flags(), request.timeout()) == ("id", "s", 1, 50)
    assert (request.inputs(), request.requested_output_names(), request.parameters()) == ([X], {"Y"}, '{"a":true}')
    assert (request.trace().get_context(), request.is_cancelled()) == (None, False)
    assert (pb.get_input_tensor_by_name(request, "X"), pb.get_input_tensor_by_name(request, "Y")) == (X, None)
    request.set_flags(pb.TRITONSERVER_REQUEST_FLAG_SEQUENCE_END)
    assert request.flags() == 2


def test_a_response():
    response = pb.InferenceResponse([X], parameters={"n": 2**63})
    assert (response.has_error(), response.error(), json.loads(response.parameters())) == (False, None, {"n": 2**63})
    assert (pb.get_output_tensor_by_name(response, "X"), pb.get_output_tensor_by_name(response, "Y")) == (X, None)
    failed = pb.InferenceResponse(error=pb.TritonError("no"))
    assert (failed.has_error(), failed.error().message(), failed.error().code()) == (
        True,
        "no",
        pb.TritonError.INTERNAL,
    )


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: pb.Tensor(None, np.zeros(1)),
        lambda: pb.Tensor("X", None),
        lambda: pb.Tensor("X", [1.0]),
        lambda: pb.Tensor.from_dlpack(None, X),
        lambda: pb.TritonError(None),
        lambda: pb.TritonError("no", "INTERNAL"),
        lambda: pb.InferenceResponse(None),
        lambda: pb.InferenceResponse(X),
        lambda: pb.InferenceResponse([np.zeros(1)]),
        lambda: pb.InferenceResponse(error="no"),
        lambda: pb.InferenceRequest(inputs=[X]),
        lambda: pb.InferenceRequest(model_name="m"),
        lambda: pb.PreferredMemory(None),
        lambda: pb.Logger.log("text", "INFO"),
        lambda: call(request_id=None),
        lambda: call(correlation_id=None),
        lambda: call(requested_output_names=None),
        lambda: call(requested_output_names="Y"),
        lambda: call(requested_output_names=[None]),
        lambda: call(model_version="1"),
        lambda: call(flags=1.0),
        lambda: call(timeout=2**64),
        lambda: call(preferred_memory=None),
        lambda: call(trace=None),
        lambda: pb.Logger.log("m", 1),
        lambda: pb.unload_model(None),
    ],
)
def test_a_mistyped_argument_is_a_type_error(attempt):
    with pytest.raises(TypeError, match="must be"):
        attempt()


@pytest.mark.parametrize(
    "attempt, message",
    [
        (lambda: call(inputs=[X, None]), "must not contain None"),
        (lambda: pb.InferenceResponse([None]), "must not contain None"),
        (lambda: call(parameters={"a": 0.5}), "bool, int or str"),
        (lambda: call(parameters={1: 1}), "names must be str"),
        (lambda: pb.InferenceResponse(parameters={"a": 2**64}), "64 bits"),
        (lambda: call().exec(), "only supported during the 'execute' function"),
        (lambda: pb.Tensor.from_dlpack("x", None), "must be a capsule"),
        (lambda: call(correlation_id=1.0), "an int or a str"),
        (lambda: pb.InferenceResponse(parameters="{}"), "must be a dict"),
        (pb.get_model_dir, "no model is loaded"),
        (lambda: call().get_response_sender(), "has no response sender"),
        (lambda: pb.load_model("m", files={"1/model.py": b""}), "file:1/model.onnx"),
        (lambda: pb.unload_model("m"), "no model is loaded"),
        (lambda: pb.is_model_ready("m", "x"), "whole number"),
    ],
)
def test_other_misuse_is_a_model_exception(attempt, message):
    with pytest.raises(pb.TritonModelException, match=message):
        attempt()


@pytest.mark.parametrize("name", [b"m\xc3\xa9", bytearray(b"m\xc3\xa9"), np.bytes_(b"m\xc3\xa9"), np.str_("mé")])
def test_bytes_stand_for_a_str(name, caplog):
    request = call(model_name=name, request_id=name, requested_output_names=[name])
    pb.Logger.log_error(name)
    texts = [request._model_name, request.request_id(), *request.requested_output_names(), *caplog.messages]
    texts += [pb.Tensor(name, np.ones(1)).name(), pb.TritonError(name).message()]
    texts += [pb.Tensor.from_dlpack(name, np.ones(1).__dlpack__()).name()]
    assert [(type(each), each) for each in texts] == [(str, "mé")] * 7


@pytest.mark.parametrize("one", [np.True_, np.uint8(1), np.float32(1), np.array(1), np.array([1])])
def test_numpy_values_stand_for_a_number(one):
    assert (type(call(flags=one).flags()), call(timeout=one).timeout()) == (int, 1)
    metric = pb.MetricFamily(b"numbers", b"", pb.MetricFamily.GAUGE).Metric()
    metric.set(one)
    assert metric.value() == 1


def test_odd_results_that_triton_gives():
    with pytest.raises(RuntimeError, match="must be from 0"):
        call(correlation_id=-1)
    with pytest.raises(struct.error):
        pb.deserialize_bytes_tensor(b"\0\0")
    assert pb.serialize_byte_tensor(np.zeros(1)) is None


def test_a_capsule_gives_a_writable_view():
    source = np.zeros((2, 2), np.float32)
    pb.Tensor.from_dlpack("x", source.__dlpack__()).as_numpy()[1, 0] = 5
    assert source.tolist() == [[0, 0], [5, 0]]


def test_with_no_server_the_logger_uses_logging(caplog):
    caplog.set_level(logging.DEBUG)
    for log in (pb.Logger.log_verbose, pb.Logger.log_info, pb.Logger.log_warn, pb.Logger.log_error, pb.Logger.log):
        log("100%")
    assert [record.levelname for record in caplog.records] == ["DEBUG", "INFO", "WARNING", "ERROR", "INFO"]
    assert set(caplog.messages) == {"100%"}


def tensor(name, data_type="TYPE_FP32", dims=(4,), **more):
    return {"name": name, "data_type": data_type, "dims": list(dims), **more}


def config(**fields):
    given = {
        "max_batch_size": 4,
        "input": [tensor("A", optional=True), tensor("B", "TYPE_INVALID", [], optional=False)],
    }
    return pb.ModelConfig(json.dumps({**given, **fields}))


def test_a_config_is_completed():
    completed = config(dynamic_batching={"max_queue_delay_microseconds": 5})
    completed.add_input(tensor("A"))
    completed.add_input(tensor("B", "TYPE_STRING", np.array([-1, 2]), optional=True))
    completed.add_output(tensor("Y", "TYPE_BF16"))
    completed.set_max_batch_size(8)
    completed.set_dynamic_batching()
    completed.set_model_transaction_policy({"decoupled": True})
    result = json.loads(str(completed))
    assert result == {
        "max_batch_size": 8,
        "input": [tensor("A", optional=True), tensor("B", "TYPE_STRING", [-1, 2], optional=True)],
        "output": [tensor("Y", "TYPE_BF16")],
        "dynamic_batching": {"max_queue_delay_microseconds": 5},
        "model_transaction_policy": {"decoupled": True},
    }
    assert pb.using_decoupled_model_transaction_policy(result)
    assert not pb.using_decoupled_model_transaction_policy({})
    assert pb.get_input_config_by_name(result, "B")["dims"] == [-1, 2]
    assert pb.get_output_config_by_name(result, "B") is None


@pytest.mark.parametrize(
    "fields, method, argument, message",
    [
        ({}, "set_max_batch_size", [3], "max_batch_size is 4"),
        ({"sequence_batching": {}}, "set_dynamic_batching", [], "sequence_batching"),
        ({}, "add_input", [tensor("A", "TYPE_INT8")], "data_type of input 'A' is TYPE_FP32"),
        ({}, "add_input", [tensor("A", dims=[5])], "dims of input 'A'"),
        ({}, "add_input", [tensor("A", optional=False)], "optional of input 'A'"),
        ({}, "add_input", [tensor("C", "FP32")], "not one of"),
        ({}, "add_input", [{"name": "C", "dims": [1]}], "needs 'data_type'"),
        ({}, "add_output", [tensor("Y", optional=True)], "cannot have 'optional'"),
        ({}, "set_model_transaction_policy", [{"other": True}], "cannot have 'other'"),
        (
            {"model_transaction_policy": {"decoupled": True}},
            "set_model_transaction_policy",
            [{"decoupled": False}],
            "decoupled is True",
        ),
    ],
)
def test_a_config_refuses_conflicts(fields, method, argument, message):
    with pytest.raises(ValueError, match=message):
        getattr(config(**fields), method)(*argument)
