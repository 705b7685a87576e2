"""The network of `features` in two parts, FP16 inside, with seeded random weights. It follows ../networks.ts."""

from typing import Any

import torch
from torch import Tensor, nn

BEST = 5
BRANCH_GAIN = 0.3


def convolution(inputs: int, outputs: int, side: int, stride: int = 1, gain: float = 2**0.5) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, side, stride, side // 2)
    nn.init.normal_(layer.weight, std=gain / (inputs * side * side) ** 0.5)
    return layer


class Block(nn.Module):
    def __init__(self, inputs: int, inner: int, stride: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            convolution(inputs, inner, 1),
            nn.ReLU(inplace=True),
            convolution(inner, inner, 3, stride),
            nn.ReLU(inplace=True),
            convolution(inner, 4 * inner, 1, gain=BRANCH_GAIN),
        )
        self.shortcut = nn.Identity() if inputs == 4 * inner else convolution(inputs, 4 * inner, 1, stride, gain=1)

    def forward(self, x: Tensor) -> Tensor:
        return self.branch(x).add_(self.shortcut(x)).relu_()


def stage(sizes: dict[str, Any], index: int) -> nn.Module:
    inner = sizes["width"] * 2**index
    first = Block(2 * inner, inner, 2) if index > 0 else Block(inner, inner, 1)
    return nn.Sequential(first, *(Block(4 * inner, inner, 1) for _ in range(sizes["blocks"][index] - 1)))


class FirstStage(nn.Module):
    def __init__(self, sizes: dict[str, Any]) -> None:
        super().__init__()
        stem = convolution(3, sizes["width"], 7, 2)
        self.layers = nn.Sequential(stem, nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1), stage(sizes, 0))

    def forward(self, photos: Tensor) -> Tensor:
        pixels = (photos.permute(0, 3, 1, 2).half() - 115) / 57
        return self.layers(pixels).to(torch.float32, memory_format=torch.contiguous_format)


class LaterStages(nn.Module):
    def __init__(self, sizes: dict[str, Any]) -> None:
        super().__init__()
        self.stages = nn.Sequential(*(stage(sizes, index) for index in (1, 2, 3)))
        self.head = nn.Linear(32 * sizes["width"], sizes["classes"])

    def forward(self, maps: Tensor) -> Tensor:
        pooled = self.stages(maps.to(torch.float16, memory_format=torch.channels_last)).mean((2, 3))
        return self.head(pooled).float().topk(BEST).values


def build(part: int, sizes: dict[str, Any], device: str) -> nn.Module:
    """The weights are drawn on the CPU, so every process gets the same."""
    torch.manual_seed(part)
    network = (FirstStage, LaterStages)[part](sizes).requires_grad_(False)
    return network.to(device, torch.float16, memory_format=torch.channels_last).eval()
