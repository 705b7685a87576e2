"""Calls with Triton's client from several threads until standard input closes. Prints how the calls ended."""

import json
import sys
import threading
from collections import Counter

import numpy as np
from tritonclient import grpc
from tritonclient.utils import InferenceServerException

THREADS = 4
TENSOR = np.arange(800_000, dtype=np.uint32).astype(np.uint8)


def call_until(client: grpc.InferenceServerClient, stop: threading.Event, outcomes: list[str]) -> None:
    inputs = [grpc.InferInput("UINT8", [len(TENSOR)], "UINT8").set_data_from_numpy(TENSOR)]
    outputs = [grpc.InferRequestedOutput("UINT8_OUT")]
    while not stop.is_set():
        try:
            answer = client.infer("echo", inputs, outputs=outputs).as_numpy("UINT8_OUT")
            outcomes.append("right" if np.array_equal(answer, TENSOR) else "wrong")
        except InferenceServerException as error:
            outcomes.append(str(error))


def main() -> None:
    stop = threading.Event()
    outcomes: list[str] = []
    with grpc.InferenceServerClient(sys.argv[1]) as client:
        threads = [threading.Thread(target=call_until, args=(client, stop, outcomes)) for _ in range(THREADS)]
        for thread in threads:
            thread.start()
        sys.stdin.read()
        stop.set()
        for thread in threads:
            thread.join()
    print(json.dumps(Counter(outcomes)))


main()
