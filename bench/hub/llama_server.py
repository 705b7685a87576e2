"""llama.cpp's own server, on loopback. Its arguments are a GGUF file, the slots and the threads."""

import json
import signal
import sys

import xllamacpp

TOKENS_PER_SLOT = 2048


def main(path: str, slots: int, threads: int) -> None:
    params = xllamacpp.CommonParams()
    params.model.path = path
    params.hostnames = ["127.0.0.1"]
    params.n_parallel = slots
    params.n_ctx = slots * TOKENS_PER_SLOT
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    server = xllamacpp.Server(params)
    print(json.dumps({"url": server.listening_address}), file=sys.stderr, flush=True)
    signal.pause()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
