from __future__ import annotations

import asyncio
import json
from typing import Any

import numpy as np
import triton_python_backend_utils as pb_utils
from numpy.typing import NDArray

FAST, LARGE = "quick_label", "careful_label"
OUTPUTS = ["label", "confidence"]


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        self.threshold = float(json.loads(args["model_config"])["parameters"]["threshold"]["string_value"])

    async def execute(self, requests: list[pb_utils.InferenceRequest]) -> list[pb_utils.InferenceResponse]:
        return await asyncio.gather(*map(self.route, requests))

    async def route(self, request: pb_utils.InferenceRequest) -> pb_utils.InferenceResponse:
        tensor = pb_utils.get_input_tensor_by_name(request, "file")
        assert tensor is not None
        files = tensor.as_numpy()

        first = await ask(FAST, files)
        if first.has_error():
            return pb_utils.InferenceResponse(error=first.error())
        outputs = {name: read(first, name).copy() for name in OUTPUTS}
        outputs["answered_by"] = np.full(files.shape, FAST, dtype=object)

        unsure = outputs["confidence"][:, 0] <= self.threshold
        if unsure.any():
            second = await ask(LARGE, files[unsure])
            if second.has_error():
                return pb_utils.InferenceResponse(error=second.error())
            for name in OUTPUTS:
                outputs[name][unsure] = read(second, name)
            outputs["answered_by"][unsure] = LARGE
        return pb_utils.InferenceResponse([pb_utils.Tensor(name, array) for name, array in outputs.items()])


async def ask(model: str, files: NDArray[Any]) -> pb_utils.InferenceResponse:
    inputs = [pb_utils.Tensor("file", files)]
    return await pb_utils.InferenceRequest(model_name=model, inputs=inputs, requested_output_names=OUTPUTS).async_exec()


def read(response: pb_utils.InferenceResponse, name: str) -> NDArray[Any]:
    tensor = pb_utils.get_output_tensor_by_name(response, name)
    assert tensor is not None
    return tensor.as_numpy()
