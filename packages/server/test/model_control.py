"""The same model control calls through both of Triton's clients."""

import json
import sys
from pathlib import Path

import tritonclient.grpc
import tritonclient.http
from tritonclient.utils import InferenceServerException

graph = Path(sys.argv[3], "add/1/model.onnx").read_bytes()

for module, address in ((tritonclient.http, sys.argv[1]), (tritonclient.grpc, sys.argv[2])):
    client = module.InferenceServerClient(address)
    assert not client.is_model_ready("twice")
    client.load_model("twice")
    assert client.is_model_ready("add") and client.is_model_ready("twice")
    if module is tritonclient.http:
        rows = client.get_model_repository_index()
    else:
        rows = client.get_model_repository_index(as_json=True)["models"]
    assert rows[0] == {"name": "add", "version": "1", "state": "READY"}, rows

    client.load_model("sent", config=json.dumps({"backend": "onnxruntime"}), files={"file:3/model.onnx": graph})
    assert client.is_model_ready("sent", "3")
    try:
        client.load_model("absent")
        raise AssertionError("it loaded")
    except InferenceServerException as error:
        assert "failed to poll from model repository" in error.message()

    client.unload_model("sent")
    client.unload_model("twice", unload_dependents=True)
    assert not any(map(client.is_model_ready, ("add", "twice", "sent")))
    assert client.is_server_ready()
    print(module.__name__)
