"""Which device an instance runs on."""

from __future__ import annotations

import os

import torch
from triton_python_backend_utils import Logger, TritonModelException

from .runner import CPU


def choose_device(kind: str, number: str) -> torch.device | None:
    """None leaves the model where it was saved."""
    if kind != "GPU":
        return CPU if kind == "CPU" else None
    if not torch.cuda.is_available():
        return fall_back_to_cpu(f"PyTorch {torch.__version__} cannot use CUDA here", "install a build that can")
    torch.cuda.set_device(int(number))
    return torch.device("cuda", int(number))


def fall_back_to_cpu(cause: str, fix: str) -> torch.device:
    """Raises if the config asks for its GPU, or the server has --strict-devices."""
    advice = f"{fix}, or set `instance_group {{ kind: KIND_CPU }}`"
    if not os.environ.get("CONSORT_MAY_USE_CPU"):
        raise TritonModelException(f"it is to run on a GPU, but {cause}: {advice}")
    Logger.log_warn(f"it runs on the CPU, since {cause}: {advice}")
    return CPU
