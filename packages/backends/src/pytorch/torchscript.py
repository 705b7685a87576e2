"""A file from `torch.jit.save`, and the four ways in which a config may name the parameters of its `forward`."""

from __future__ import annotations

import contextlib
import copy
import importlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from triton_python_backend_utils import Logger, TritonModelException

from .runner import CPU, DTYPES, Runner, in_order, listed
from .settings import Settings, TensorSpec

Arguments = Callable[[dict[str, Any]], list[Any]]

_SWITCHES = {
    "ENABLE_JIT_EXECUTOR": "_jit_set_profiling_executor",
    "ENABLE_JIT_PROFILING": "_jit_set_profiling_mode",
    "ENABLE_TENSOR_FUSER": "_jit_set_texpr_fuser_enabled",
}
# The JIT profiles the first call and optimises during the second.
_SLOW_CALLS = 2
# What TorchScript gives a `while` loop as its number of turns.
_UNBOUNDED = 2**63 - 1


def read(path: Path, settings: Settings, device: torch.device | None) -> Any:
    for parameter, switch in _SWITCHES.items():
        if (value := settings.flag(parameter)) is not None:
            getattr(torch._C, switch)(value)
    torch._C._set_graph_executor_optimize(not settings.flag("DISABLE_OPTIMIZED_EXECUTION"))
    try:
        return torch.jit.load(str(path), map_location=device)
    except RuntimeError as error:
        if "torchvision::" not in str(error):
            raise
    try:
        # Triton has these operators built in. The import is slow, so only a model that needs them pays for it.
        importlib.import_module("torchvision")
    except ModuleNotFoundError:
        raise TritonModelException(f"{path} uses torchvision's operators: run `pip install torchvision`") from None
    return torch.jit.load(str(path), map_location=device)


def load(path: Path, settings: Settings, device: torch.device | None) -> Runner:
    module = read(path, settings, device)
    if not hasattr(module, "forward"):
        raise TritonModelException(f"{path} has no `forward`: script or trace a module that has one")
    _check_numbered(settings)
    arguments = _arguments_for(module.forward.schema.arguments[1:], settings)
    graph = module.forward.inlined_graph
    if getattr(module, "training", False) and any(
        node.s("name") == "training" for node in graph.findAllNodes("prim::GetAttr")
    ):
        Logger.log_warn(f"{path} was saved in training mode, and runs in it: call eval() before saving it")
    if device == CPU and not settings.has_warmup and not _has_while_loop(graph):
        _warm_up(module, arguments, settings)

    def run(inputs: dict[str, Any]) -> Sequence[Any]:
        returned = module.forward(*arguments(inputs))
        return returned if isinstance(returned, tuple) else [returned]

    outputs = _numbered(settings.outputs) or [(spec, at) for at, spec in enumerate(settings.outputs)]
    return Runner(run, outputs + _numbered(settings.state_outputs), device or CPU)


def _numbered(specs: Sequence[TensorSpec]) -> list[tuple[TensorSpec, int]]:
    """Empty unless every name has a number."""
    found = [(spec, spec.position) for spec in specs if spec.position is not None]
    return found if len(found) == len(specs) else []


def _check_numbered(settings: Settings) -> None:
    has_state = bool(settings.state_inputs)
    for spec in settings.all_inputs + settings.all_outputs if has_state else settings.controls:
        if spec.position is None:
            subject = "every tensor of a model with state" if has_state else "a sequence's control"
            raise TritonModelException(
                f"'{spec.name}' has no position, which {subject} needs: name it NAME__INDEX, counting from 0"
            )


def _arguments_for(parameters: Sequence[Any], settings: Settings) -> Arguments:
    types = [str(parameter.type) for parameter in parameters]
    if types == ["Dict[str, Tensor]"]:
        if texts := [spec.name for spec in settings.all_inputs if spec.is_text]:
            raise TritonModelException(
                f"`forward` takes a dict of tensors, which cannot hold the strings of {listed(texts)}: "
                "give it a parameter for each input, with List[str] for strings"
            )
        return lambda inputs: [inputs]

    names = [parameter.name for parameter in parameters]
    for name, kind in zip(names, types):
        if kind not in ("Tensor", "List[str]"):
            raise TritonModelException(
                f"parameter '{name}' of `forward` is {kind}: wrap the model in a module whose parameters are each "
                "a Tensor or a List[str], or whose only one is a Dict[str, Tensor]"
            )
    if len(settings.all_inputs) != len(names):
        raise TritonModelException(
            f"the config gives {len(settings.all_inputs)} input(s), with any controls, states and batch inputs, but "
            f"`forward` takes {len(names)}: declare one for each of {listed(names)}, even if it has a default"
        )
    ordered = in_order(_positions(names, settings), names)
    for spec, name, kind in zip(ordered, names, types):
        if spec.is_text != (kind == "List[str]"):
            raise TritonModelException(
                f"input '{spec.name}' is {spec.datatype}, but parameter '{name}' of `forward` is {kind}: "
                "use TYPE_STRING for a List[str], and for nothing else"
            )
    return lambda inputs: [inputs.get(spec.name) for spec in ordered]


def _positions(names: list[str], settings: Settings) -> list[tuple[TensorSpec, int]]:
    ordinary = settings.inputs + settings.batch_inputs
    if all(spec.name in names for spec in ordinary):
        positions = [(spec, names.index(spec.name)) for spec in ordinary]
    else:
        positions = _numbered(ordinary) or [(spec, at) for at, spec in enumerate(ordinary)]
    return positions + _numbered(settings.controls + settings.state_inputs)


def _has_while_loop(graph: Any) -> bool:
    """Such a loop might never end on the zeros of a warm-up."""
    return any(loop.inputsAt(0).toIValue() == _UNBOUNDED for loop in graph.findAllNodes("prim::Loop"))


def _warm_up(module: Any, arguments: Arguments, settings: Settings) -> None:
    """Makes the slow first calls on a copy, which shares the module's compiled code but none of its state."""

    def zeros(spec: TensorSpec) -> Any:
        return [b""] if spec.is_text else torch.zeros([abs(size) for size in spec.shape], dtype=DTYPES[spec.datatype])

    # A model need not accept zeros.
    with contextlib.suppress(Exception):
        twin = copy.deepcopy(module)
        with torch.inference_mode(settings.flag("INFERENCE_MODE") is not False), torch.no_grad():
            for _ in range(_SLOW_CALLS):
                twin.forward(*arguments({spec.name: zeros(spec) for spec in settings.all_inputs}))
