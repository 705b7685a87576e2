"""For pytorch.ts. `save` writes ResNet-18 with seeded random weights, and `loop` is its bare loop (see ../gpu/bare.ts)."""

import json
import sys
import time
from pathlib import Path

import torch
from torch import Tensor, nn


def convolution(inputs: int, outputs: int, side: int, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)
    nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        first = convolution(inputs, outputs, 3, outputs // inputs)
        self.branch = nn.Sequential(first, nn.ReLU(inplace=True), convolution(outputs, outputs, 3))
        self.shortcut = nn.Identity() if inputs == outputs else convolution(inputs, outputs, 1, 2)

    def forward(self, x: Tensor) -> Tensor:
        return self.branch(x).add_(self.shortcut(x)).relu_()


def save(path: str) -> None:
    torch.manual_seed(0)
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    stem = [convolution(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000)]
    network = nn.Sequential(*stem, *map(Block, widths, widths[1:]), *head).eval()
    torch.jit.trace(network, torch.zeros(1, 3, 224, 224), check_trace=False).save(path)


@torch.inference_mode()
def loop(path: str, input_file: str, threads: str) -> None:
    torch.set_num_threads(int(threads))
    network = torch.jit.load(path)
    images = torch.frombuffer(bytearray(Path(input_file).read_bytes()), dtype=torch.float32).reshape(-1, 3, 224, 224)
    for line in sys.stdin:
        latencies_ms: list[float] = []
        start, elapsed_ms = time.perf_counter(), 0.0
        while not latencies_ms or elapsed_ms < 1000 * float(line):
            logits = network(images)
            since_start = 1000 * (time.perf_counter() - start)
            latencies_ms.append(since_start - elapsed_ms)
            elapsed_ms = since_start
        report = {"elapsedMs": elapsed_ms, "latenciesMs": latencies_ms, "output": logits.flatten().tolist()}
        print(json.dumps([report]), flush=True)


if __name__ == "__main__":
    {"save": save, "loop": loop}[sys.argv[1]](*sys.argv[2:])
