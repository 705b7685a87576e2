"""`runtime: "model.py"`: an `nn.Module` in a Python file, or TorchScript, with its tensors in the config's order."""

from __future__ import annotations

import inspect
import pickle
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from triton_python_backend_utils import Logger, TritonModelException, get_model_dir
from triton_python_backend_utils._model import import_model

from . import torchscript
from .runner import CPU, Runner, device_of, listed
from .settings import Settings


def load(path: Path, settings: Settings, device: torch.device | None) -> Runner:
    if settings.state_inputs:
        raise TritonModelException(
            '`runtime: "model.py"` passes no state: save the model as TorchScript, and remove it'
        )
    is_class = path.suffix == ".py"
    module = _construct(path, settings) if is_class else torchscript.read(path, settings, device)
    device = device or device_of(module)
    module.to(device).eval()
    if is_class and (options := settings.compile_options()) is not None:
        module = torch.compile(module, **options)

    def run(inputs: dict[str, Any]) -> Sequence[Any]:
        arguments = [inputs.get(spec.name) for spec in settings.inputs]
        returned = module(*([text.decode() for text in one] if isinstance(one, list) else one for one in arguments))
        is_one = not isinstance(returned, (tuple, list)) or (
            isinstance(returned, list) and all(isinstance(item, str) for item in returned)
        )
        return [returned] if is_one else returned

    return Runner(run, [(spec, at) for at, spec in enumerate(settings.outputs)], device)


def _construct(path: Path, settings: Settings) -> Any:
    module = _class_in(path)()
    if not _accepts(module.forward, len(settings.inputs)):
        raise TritonModelException(
            f"the config has {len(settings.inputs)} input(s), which do not fit `forward{inspect.signature(module.forward)}`: "
            "declare one for each parameter, in order"
        )
    weights = path.with_suffix(".pt")
    if not weights.exists():
        return module
    try:
        state = torch.load(weights, map_location=CPU, weights_only=True)
    except pickle.UnpicklingError:
        raise TritonModelException(
            f"{weights} holds more than tensors, and unpickling that could run any code: "
            "write it with `torch.save(model.state_dict(), path)`"
        ) from None
    module.load_state_dict(state)
    return module


def _class_in(path: Path) -> Any:
    """The first by name, as on Triton, but for those that could not be the model."""
    # The adapter's own files must not hide the model's modules of the same names.
    sys.path.remove(str(Path(__file__).parent))
    classes = {
        name: value
        for name, value in inspect.getmembers(import_model(path, Path(get_model_dir())), inspect.isclass)
        if issubclass(value, torch.nn.Module) and not value.__module__.startswith("torch.") and _accepts(value, 0)
    }
    if not classes:
        raise TritonModelException(
            f"{path} has no subclass of torch.nn.Module that can be made with no arguments: add one, "
            'or use `backend: "python"` for a TritonPythonModel'
        )
    first, *others = classes
    if len(set(classes.values())) > 1:
        Logger.log_warn(f"'{first}' of {path} is served, and not {listed(others)}, since its name sorts first")
    return classes[first]


def _accepts(function: Any, count: int) -> bool:
    try:
        inspect.signature(function).bind(*[None] * count)
    except TypeError:
        return False
    return True
