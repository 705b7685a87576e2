"""One of the two steps of `torch`, for Consort and for Triton."""

import json
import os
import sys
from typing import Any

import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        settings = json.loads(json.loads(args["model_config"])["parameters"]["settings"]["string_value"])
        # Triton's environment has no PyTorch. The folder goes last, because Triton needs its own NumPy.
        sys.path += [os.path.dirname(__file__), settings["torchFolder"]]
        import resnet
        import torch

        self.from_dlpack = torch.from_dlpack
        self.device = f"cuda:{args['model_instance_device_id']}" if args["model_instance_kind"] == "GPU" else "cpu"
        self.network = resnet.build(settings["part"], settings["sizes"], self.device)

    def execute(self, requests: list[Any]) -> list[Any]:
        responses = []
        for request in requests:
            x = self.from_dlpack(pb_utils.get_input_tensor_by_name(request, "X").to_dlpack()).to(self.device)
            responses.append(pb_utils.InferenceResponse([pb_utils.Tensor.from_dlpack("Y", self.network(x))]))
        return responses
