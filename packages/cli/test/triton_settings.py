"""The trace and log settings through Triton's own client, on both fronts."""

import sys

import numpy as np
from tritonclient import grpc, http
from tritonclient.utils import InferenceServerException

PARENT = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


def refusal(call):
    try:
        call()
    except InferenceServerException as error:
        return f"{error.status()} {error.message()}"
    raise AssertionError("it was accepted")


def check(front, client):
    def plain(reply):
        if front is http:
            return reply
        fields = {key: entry.ListFields() for key, entry in reply.settings.items()}
        values = {key: found[0][1] for key, found in fields.items()}
        return {k: list(v) if k == "trace_level" else v[0] if "trace_mode" in values else v for k, v in values.items()}

    def trace(model=None, **settings):
        return plain(client.update_trace_settings(model_name=model, settings=settings))

    def log(**settings):
        return plain(client.update_log_settings(settings))

    start = plain(client.get_trace_settings())
    assert start == {
        "trace_level": ["TIMESTAMPS"],
        "trace_rate": "0",
        "trace_count": "-1",
        "log_frequency": "0",
        "trace_file": "",
        "trace_mode": "opentelemetry",
    }, start
    own = {"trace_level": ["TIMESTAMPS", "TENSORS"], "trace_rate": "7"}
    assert trace("add", **own) == start | own
    assert trace(trace_rate="9", trace_count="5") == start | {"trace_rate": "9", "trace_count": "5"}
    assert plain(client.get_trace_settings("add")) == start | own | {"trace_count": "5"}
    assert trace("add", trace_rate=None, trace_level=None)["trace_rate"] == "9"
    assert trace(trace_rate=None, trace_count=None) == start
    assert "trace_count must be" in refusal(lambda: trace(trace_rate="3", trace_count="-2"))
    assert "OFF beside" in refusal(lambda: trace(trace_level=["OFF", "TENSORS"]))
    assert "'rate' is not" in refusal(lambda: trace(rate="1"))
    assert "unknown model" in refusal(lambda: trace("absent", trace_rate="1"))
    unsupported = "501" if front is http else "StatusCode.UNIMPLEMENTED"
    assert refusal(lambda: trace(trace_file="x")).startswith(unsupported)
    assert plain(client.get_trace_settings("add")) == start

    quiet = plain(client.get_log_settings())
    levels = {"log_info": True, "log_warning": True, "log_error": True, "log_verbose_level": 0}
    assert quiet == levels | {"log_file": "", "log_format": "default"}, quiet
    changes = {"log_info": False, "log_verbose_level": 2, "log_format": "ISO8601"}
    assert log(**changes) == quiet | changes
    assert "log_format must be" in refusal(lambda: log(log_error=False, log_format="xml"))
    assert refusal(lambda: log(log_file="x")).startswith(unsupported)
    assert log(**dict.fromkeys(changes)) == quiet

    x = front.InferInput("X", [1, 1], "FP32").set_data_from_numpy(np.ones((1, 1), np.float32))
    headers = {"traceparent": PARENT, "tracestate": "a=b"}
    client.infer("add", [x], request_id="http" if front is http else "grpc", headers=headers)
    if front is grpc:
        client.start_stream(lambda result, error: None, headers=headers)
        client.async_stream_infer("add", [x], request_id="grpc stream")
        client.stop_stream()


check(http, http.InferenceServerClient(sys.argv[1]))
check(grpc, grpc.InferenceServerClient(sys.argv[2]))
