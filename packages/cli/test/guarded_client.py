"""Triton's clients against a server with mutual TLS and keys. Prints what each call gave."""

import json
import ssl
import sys

import numpy as np
from tritonclient import grpc, http
from tritonclient.utils import InferenceServerException

http_address, grpc_address, ca, cert, key = sys.argv[1:]


def context(*_, **__):
    made = ssl.create_default_context(cafile=ca)
    made.load_cert_chain(cert, key)
    return made


def outcome(call):
    try:
        return call()
    except InferenceServerException as error:
        return error.status()


def outcomes(module, client, restricted):
    inputs = [module.InferInput("X", [1, 1], "FP32").set_data_from_numpy(np.ones((1, 1), np.float32))]
    user, admin = ({"authorization": f"Bearer hush-{name}"} for name in ("user", "admin"))
    return [
        outcome(client.is_server_ready),
        outcome(lambda: client.infer("spy", inputs)),
        outcome(
            lambda: client.infer("spy", inputs, headers={**user, restricted: "hush=1"}).as_numpy("Y")[0, 0].decode()
        ),
        outcome(lambda: client.get_model_repository_index(headers=user)),
        outcome(lambda: client.get_model_repository_index(headers=admin)),
        outcome(lambda: bool(client.get_model_repository_index(headers={**admin, restricted: "hush=1"}))),
    ]


over_http = http.InferenceServerClient(http_address, ssl=True, ssl_context_factory=context)
over_grpc = grpc.InferenceServerClient(
    grpc_address, ssl=True, root_certificates=ca, private_key=key, certificate_chain=cert
)
nameless = grpc.InferenceServerClient(grpc_address, ssl=True, root_certificates=ca)
print(
    json.dumps(
        {
            "http": outcomes(http, over_http, "repo-key"),
            "grpc": outcomes(grpc, over_grpc, "triton-grpc-protocol-repo-key"),
            "nameless": outcome(nameless.is_server_live),
        }
    )
)
