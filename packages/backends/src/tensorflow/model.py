"""The `tensorflow` backend. `settings` are those of definition.ts."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import triton_python_backend_utils as pb_utils

from .gpu import FunctionRunner
from .library import tf
from .session import SessionRunner
from .signature import describe, find_signature


class TritonPythonModel:
    _runner: SessionRunner | FunctionRunner
    _is_graph_def: bool

    @classmethod
    def open_file(cls, path: Path, settings: dict[str, Any]) -> dict[str, Any] | None:
        tf.get_logger().setLevel("ERROR")
        for variable, setting in (
            ("TF_NUM_INTRAOP_THREADS", "intraThreads"),
            ("TF_NUM_INTEROP_THREADS", "interThreads"),
        ):
            if settings[setting]:
                os.environ[variable] = str(settings[setting])
        device = _choose_device(settings)
        cls._is_graph_def = settings["isGraphDef"]
        file = None
        if cls._is_graph_def:
            session = SessionRunner(device)
            session.load_graph_def(path)
        else:
            folder, tags = path.parent if path.name == "saved_model.pb" else path, settings["tag"].split(",")
            name, signature = find_signature(folder, tags, settings["signature"])
            file = describe(signature)
            if device and "GPU" in device and not settings["initOpsFile"]:
                try:
                    cls._runner = FunctionRunner(device, folder, tags, name)
                    return file
                except Exception as error:
                    pb_utils.Logger.log_warn(f"its tensors pass through host memory, since it needs a Session: {error}")
            session = SessionRunner(device)
            session.load_saved_model(folder, tags, signature)
        if settings["initOpsFile"]:
            session.run_init_ops(_shared_file(settings["initOpsFile"]))
        cls._runner = session
        return file

    def initialize(self, args: dict[str, str]) -> None:
        if self._is_graph_def and isinstance(self._runner, SessionRunner):
            config = json.loads(args["model_config"])
            for side in ("input", "output"):
                for tensor in config[side]:
                    self._runner.check_node(side, tensor["name"], tensor["data_type"])

    def execute(self, requests: list[pb_utils.InferenceRequest]) -> list[pb_utils.InferenceResponse]:
        (batch,) = requests
        try:
            return [pb_utils.InferenceResponse(self._runner.run(batch.inputs(), batch.requested_output_names()))]
        except tf.errors.OpError as error:
            # The rest of the message is the stack of the Python that built the graph.
            message = error.message.split("\n\nOriginal stack trace")[0]
            return [pb_utils.InferenceResponse(error=pb_utils.TritonError(message))]


def _choose_device(settings: dict[str, Any]) -> str | None:
    if settings["placesItself"]:
        return None
    if settings["gpu"] is None:
        return "/CPU:0"
    if settings["gpu"] < len(tf.config.list_physical_devices("GPU")):
        return f"/GPU:{settings['gpu']}"
    lack = f"the installed TensorFlow does not find GPU {settings['gpu']}"
    if not settings["mayUseCpu"]:
        raise pb_utils.TritonModelException(f"{lack}: install 'tensorflow[and-cuda]', or use KIND_CPU")
    pb_utils.Logger.log_warn(f"it runs on the CPU, since {lack}")
    return "/CPU:0"


def _shared_file(name: str) -> Path:
    version = Path(pb_utils.get_model_dir())
    for folder in (version, version.parent):
        if (folder / name).is_file():
            return folder / name
    raise pb_utils.TritonModelException(f"there is no {name} in {version} or {version.parent}")
