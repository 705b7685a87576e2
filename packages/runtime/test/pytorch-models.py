"""Saves the tests' models in a folder, runs the recipe of the manual there, and prints PyTorch's own answers."""

import json
import os
import sys

import torch
from torch import Tensor, nn


class Three(nn.Module):
    def forward(self, a: Tensor, b: Tensor, c: Tensor):
        return 100 * a + 10 * b + c, a - b, c


class Keyed(nn.Module):
    def forward(self, inputs: dict[str, Tensor]):
        return inputs["left"] - inputs["right"]


class Mixed(nn.Module):
    def forward(self, words: list[str], half: Tensor, brain: Tensor, flags: Tensor, longs: Tensor):
        return [word + "!" for word in words], half * 2, brain * 2, ~flags, (longs + 1).flip(1).t().contiguous().t()


class Digits(nn.Module):
    def forward(self, start: Tensor, x: Tensor, before: Tensor, identity: Tensor):
        after = torch.where(start > 0, x, before * 10 + x)
        return after, after + 1000 * identity


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(1))

    def forward(self, x: Tensor):
        return x + self.calls.add_(1)


class Doubling(nn.Module):
    def forward(self, x: Tensor):
        while bool(x.sum() < 10):
            x = x * 2
        return x


class Scaled(nn.Module):
    def forward(self, x: Tensor, factor: float = 2.0):
        return x * factor


class Shapeless(nn.Module):
    def forward(self, x: Tensor):
        return {"y": x}, [x], (x, x), x.sum(), x.double()


class Nested(nn.Module):
    def forward(self, x, more, *, scale):
        return {"sum": x + 10 * more["u"], "rest": (x * scale, -x)}


def main(folder, recipe):
    os.chdir(folder)
    torch.manual_seed(0)
    for module in (Three, Keyed, Mixed, Digits, Counter, Doubling, Scaled, Shapeless):
        torch.jit.script(module().eval()).save(f"{module.__name__}.pt")
    torch.jit.script(nn.Dropout()).save("training.pt")

    layers = [nn.Unflatten(1, (1, 4, 4)), nn.Conv2d(1, 3, 3), nn.BatchNorm2d(3), nn.ReLU(), nn.Flatten()]
    net = nn.Sequential(*layers, nn.Linear(12, 4)).eval()
    rows = torch.randn(48, 16)
    torch.jit.trace(net, rows[:2]).save("net.pt")
    torch.save({"weight": torch.tensor([[3.0]]), "bias": torch.tensor([1.0])}, "state.pt")
    torch.save(nn.Linear(1, 1), "pickled.pt")

    batch = {0: torch.export.Dim("batch")}
    examples = (torch.ones(2, 1), {"u": torch.ones(2, 1)}), {"scale": torch.ones(2, 1)}
    program = torch.export.export(Nested(), *examples, dynamic_shapes=(batch, {"u": batch}, batch))
    torch.export.save(program, "exported.pt2")
    torch.export.save(torch.export.export(nn.ReLU(), (torch.ones(1, 1),)), "fixed.pt2")
    # These settings halve the time that compiling takes.
    quick = {"cpp.vec_isa_ok": False, "aot_inductor.precompile_headers": False}
    torch._inductor.aoti_compile_and_package(program, package_path="compiled.pt2", inductor_configs=quick)

    scope = {}
    exec(recipe, scope)  # noqa: S102
    with torch.no_grad():
        print(json.dumps({"rows": rows.tolist(), "scores": scope["model"](net(rows)).tolist()}))


main(*sys.argv[1:])
