"""Serves a PyTorch model. Its one request is a whole batch, and tensors pass both ways through DLPack, uncopied."""

from __future__ import annotations

import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import triton_python_backend_utils as pb_utils

from . import pt2, python_runtime, torchscript
from .devices import choose_device
from .runner import CPU, Runner
from .settings import Settings, TensorSpec


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        settings = Settings(args["model_config"])
        if threads := settings.thread_count("INTRA_OP_THREAD_COUNT", "NUM_THREADS"):
            torch.set_num_threads(threads)
        inter_op_threads = settings.thread_count("INTER_OP_THREAD_COUNT", "NUM_INTEROP_THREADS")
        torch.set_num_interop_threads(inter_op_threads or torch.get_num_threads())
        torch.backends.cudnn.enabled = not settings.flag("DISABLE_CUDNN")
        self._is_inference_mode = settings.flag("INFERENCE_MODE") is not False
        self._cleans_cache = settings.flag("ENABLE_CACHE_CLEANING") or settings.flag("CACHE_CLEANING_ENABLED")
        self._texts = {spec.name for spec in settings.all_inputs if spec.is_text}

        path = Path(pb_utils.get_model_dir(), settings.filename)
        device = choose_device(args["model_instance_kind"], args["model_instance_device_id"])
        self._runner = _loader_for(path, settings)(path, settings, device)

    def execute(self, requests: list[pb_utils.InferenceRequest]) -> list[pb_utils.InferenceResponse]:
        (request,) = requests
        with torch.inference_mode(self._is_inference_mode), torch.no_grad():
            results = self._runner.run({tensor.name(): self._to_torch(tensor) for tensor in request.inputs()})
            outputs = {spec.name: _to_output(spec, results, at) for spec, at in self._runner.outputs}
        if self._cleans_cache:
            torch.cuda.empty_cache()
        return [pb_utils.InferenceResponse(list(outputs.values()))]

    def finalize(self) -> None:
        # AOTInductor's loader removes the files that it unpacked only when it is destroyed.
        del self._runner

    def _to_torch(self, tensor: pb_utils.Tensor) -> Any:
        if tensor.name() in self._texts:
            return tensor.as_numpy().ravel().tolist()
        # An instance that has fallen back to the CPU still gets inputs on its GPU, which its PyTorch may not read.
        if self._runner.device == CPU:
            tensor = tensor._on_host()
        return torch.from_dlpack(tensor.to_dlpack()).to(self._runner.device)


def _to_output(spec: TensorSpec, results: Sequence[Any], position: int) -> pb_utils.Tensor:
    if position >= len(results):
        raise pb_utils.TritonModelException(
            f"output '{spec.name}' is result {position}, counting from 0, but the model gave only {len(results)}"
        )
    result = results[position]
    if isinstance(result, torch.Tensor):
        # Unlike a capsule, the tensor itself lets `from_dlpack` wait for the work that is queued on a GPU.
        return pb_utils.Tensor.from_dlpack(spec.name, result.detach())
    if isinstance(result, list) and all(isinstance(item, str) for item in result):
        texts = np.array([item.encode() for item in result], object)
        # Only a state can have more than one axis.
        return pb_utils.Tensor(spec.name, texts.reshape(-1, *spec.shape[1:]) if -1 not in spec.shape[1:] else texts)
    raise pb_utils.TritonModelException(
        f"output '{spec.name}' is a {type(result).__name__}: "
        "make `forward` return a Tensor, a List[str], or a flat tuple of those"
    )


def _loader_for(path: Path, settings: Settings) -> Callable[[Path, Settings, torch.device | None], Runner]:
    """An archive is known by what it holds, since a config may give it any name."""
    if path.suffix == ".py":
        return python_runtime.load
    entries = []
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            entries = [f"/{name}" for name in archive.namelist()]
    if any("/data/aotinductor/" in name for name in entries):
        return pt2.load_compiled
    if any(name.endswith(("/archive_format", "/serialized_exported_program.json")) for name in entries):
        return pt2.load_exported
    if any(name.endswith("/constants.pkl") for name in entries):
        return python_runtime.load if settings.is_python_runtime else torchscript.load
    raise pb_utils.TritonModelException(
        f"{path} is neither TorchScript nor a .pt2 archive: write it with `torch.jit.save` or `torch.export.save`. "
        'A state dict from `torch.save` needs its class in a model.py beside it, and `runtime: "model.py"`'
    )
