"""Runs a SavedModel as a function, which unlike a Session can take and give tensors that are on a GPU."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Any

from triton_python_backend_utils import Tensor

from .library import tf
from .session import to_tensor

# TensorFlow aborts on a tensor whose address is not a multiple of this.
_ALIGNMENT = 64


class FunctionRunner:
    def __init__(self, device: str, folder: Path, tags: list[str], signature: str) -> None:
        self._device = device
        with tf.device(device):
            # The function does not keep its variables alive.
            self._loaded = tf.saved_model.load(str(folder), tags)
        self._function = self._loaded.signatures[signature]
        specs = self._function.structured_input_signature[1]
        self._scalars = {name for name, spec in specs.items() if spec.shape.rank == 0}

    def run(self, inputs: list[Tensor], wanted: Collection[str]) -> list[Tensor]:
        with tf.device(self._device):
            results = self._function(**{tensor.name(): self._to_tensorflow(tensor) for tensor in inputs})
        return [_from_tensorflow(name, results[name]) for name in wanted]

    def _to_tensorflow(self, tensor: Tensor) -> Any:
        if tensor.is_cpu() or tensor._array.address % _ALIGNMENT or tensor._datatype.name == "INT32":
            # TensorFlow's kernels expect INT32 in host memory.
            value = tf.constant(tensor._on_host().as_numpy())
        else:
            value = tf.experimental.dlpack.from_dlpack(tensor.to_dlpack())
        return tf.reshape(value, []) if tensor.name() in self._scalars else value


def _from_tensorflow(name: str, value: Any) -> Tensor:
    if "GPU" in value.backing_device and value.dtype.is_floating and value.shape.rank > 0:
        return Tensor.from_dlpack(name, tf.experimental.dlpack.to_dlpack(value))
    return to_tensor(name, value.numpy())
