"""A `.pt2` file, from AOTInductor or from `torch.export.save`. Both take and give the leaves of nested containers."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.utils import _pytree as pytree
from triton_python_backend_utils import TritonModelException

from .devices import fall_back_to_cpu
from .runner import CPU, DTYPES, Runner, device_of, in_order
from .settings import Settings, TensorSpec


def load_compiled(path: Path, settings: Settings, device: torch.device | None) -> Runner:
    # `aoti_load_package` gives this same loader, after importing the whole compiler.
    index = device.index if device and device.type == "cuda" else -1
    is_for_cpu = _compiled_for(path) == "cpu"
    if is_for_cpu and index >= 0:
        device = fall_back_to_cpu(f"{path} was compiled for the CPU", "compile it for the GPU")
    elif not is_for_cpu and device == CPU:
        raise TritonModelException(f"{path} was compiled for a GPU, but is to run on the CPU: compile it for the CPU")
    loader = torch._C._aoti.AOTIModelPackageLoader(str(path), "model", False, 1, -1 if is_for_cpu else index)
    inputs, outputs = _match(settings, *loader.get_call_spec())
    return Runner(_by_name(loader.run, inputs), outputs, device or torch.device("cpu" if is_for_cpu else "cuda"))


def _compiled_for(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        name = next(name for name in archive.namelist() if name.endswith("_metadata.json"))
        return str(json.loads(archive.read(name))["AOTI_DEVICE_KEY"])


def load_exported(path: Path, settings: Settings, device: torch.device | None) -> Runner:
    from torch.export.passes import move_to_device_pass

    with path.open("rb") as file:
        program = torch.export.load(file)
    if device:
        program = move_to_device_pass(program, device)
    trees = program.call_spec
    inputs, outputs = _match(settings, pytree.treespec_dumps(trees.in_spec), pytree.treespec_dumps(trees.out_spec))
    examples = {node.name: node.meta.get("val") for node in program.graph.nodes}
    taken = [one.arg.name for one in program.graph_signature.input_specs if one.kind.name == "USER_INPUT"]
    for spec, name in zip(inputs, taken):
        _check_input(spec, examples.get(name), settings)
    module = program.module()

    def run(leaves: list[Any]) -> Any:
        args, kwargs = pytree.tree_unflatten(leaves, trees.in_spec)
        return pytree.tree_leaves(module(*args, **kwargs))

    return Runner(_by_name(run, inputs), outputs, device or device_of(module))


def _by_name(run: Callable[[list[Any]], Any], specs: Sequence[TensorSpec]) -> Callable[[dict[str, Any]], Any]:
    return lambda inputs: run([inputs.get(spec.name) for spec in specs])


def _check_input(spec: TensorSpec, example: Any, settings: Settings) -> None:
    if not isinstance(example, torch.Tensor):
        raise TritonModelException(f"input '{spec.name}' was exported as no tensor: export it with tensors alone")
    if DTYPES.get(spec.datatype, example.dtype) != example.dtype:
        raise TritonModelException(
            f"input '{spec.name}' is {spec.datatype}, but was exported as {example.dtype}: change its data_type"
        )
    exported = [size if isinstance(size, int) else -1 for size in example.shape]
    if len(exported) != len(spec.shape) or any(
        -1 not in pair and pair[0] != pair[1] for pair in zip(exported, spec.shape)
    ):
        raise TritonModelException(
            f"input '{spec.name}' has the shape {spec.shape}, but was exported as {exported}: change its dims"
        )
    if settings.max_batch_size > 1 and exported[0] != -1:
        raise TritonModelException(
            f"input '{spec.name}' was exported for batches of exactly {exported[0]}: "
            "export it with `dynamic_shapes` for its first axis, or set max_batch_size to 0"
        )


def _match(settings: Settings, in_tree: str, out_tree: str) -> tuple[list[TensorSpec], list[tuple[TensorSpec, int]]]:
    """Gives the inputs in the order of the leaves, and each output with its leaf. The trees are pytree's JSON."""
    args, kwargs = json.loads(in_tree)[1]["children_spec"]
    taken = [*_leaf_names("ARGS", args), *_leaf_names("KWARGS", kwargs)]
    given = list(_leaf_names("RESULT", json.loads(out_tree)[1]))
    inputs = [(spec, _leaf_of(spec, taken, "input")) for spec in settings.all_inputs]
    return in_order(inputs, taken), [(spec, _leaf_of(spec, given, "output")) for spec in settings.all_outputs]


def _leaf_names(name: str, tree: dict[str, Any]) -> Iterator[str]:
    if tree["type"] is None:
        yield name
        return
    children = tree["children_spec"]
    keys = json.loads(tree["context"]) if tree["type"] in ("builtins.dict", "collections.OrderedDict") else None
    for key, child in zip(keys or range(len(children)), children):
        yield from _leaf_names(f"{name}[{key}]", child)


def _leaf_of(spec: TensorSpec, names: list[str], side: str) -> int:
    if spec.is_text:
        raise TritonModelException(f"{side} '{spec.name}' is TYPE_STRING, but a .pt2 has only tensors: use TorchScript")
    if spec.name in names:
        return names.index(spec.name)
    if spec.position is not None and spec.position < len(names):
        return spec.position
    choices = ", ".join(f"'{name}' or '{side.upper()}__{at}'" for at, name in enumerate(names))
    raise TritonModelException(f"the model has no {side} '{spec.name}': name it one of {choices}")
