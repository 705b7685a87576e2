"""The process of the bare loop of `torch` (see ../bare.ts): both parts in turn, on one thread."""

import json
import sys
import time
from pathlib import Path

import resnet
import torch


def main() -> None:
    job = json.loads(sys.argv[1])
    first, later = (resnet.build(part, job["torchSizes"], "cuda:0") for part in (0, 1))
    shape = [job["batchSize"], *job["steps"][0]["input"]["dims"]]
    content = bytearray(Path(job["inputFile"]).read_bytes())
    photos = torch.frombuffer(content, dtype=torch.uint8).reshape(shape).pin_memory()
    best = torch.empty(job["batchSize"], resnet.BEST).pin_memory()

    for line in sys.stdin:
        best.zero_()
        latencies_ms: list[float] = []
        start, elapsed_ms = time.perf_counter(), 0.0
        while not latencies_ms or elapsed_ms < 1000 * float(line):
            # This copy to the host waits for the GPU.
            best.copy_(later(first(photos.to("cuda:0", non_blocking=True))))
            since_start = 1000 * (time.perf_counter() - start)
            latencies_ms.append(since_start - elapsed_ms)
            elapsed_ms = since_start
        report = {"elapsedMs": elapsed_ms, "latenciesMs": latencies_ms, "output": best.flatten().tolist()}
        print(json.dumps([report]), flush=True)


if __name__ == "__main__":
    main()
