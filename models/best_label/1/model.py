from __future__ import annotations

from pathlib import Path

import numpy as np
import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        lines = Path(__file__).with_name("labels.txt").read_bytes().splitlines()
        self.labels = np.array(lines, dtype=object)

    def execute(self, requests: list[pb_utils.InferenceRequest]) -> list[pb_utils.InferenceResponse]:
        return [self.answer(request) for request in requests]

    def answer(self, request: pb_utils.InferenceRequest) -> pb_utils.InferenceResponse:
        tensor = pb_utils.get_input_tensor_by_name(request, "probabilities")
        assert tensor is not None
        probabilities = tensor.as_numpy()
        label = pb_utils.Tensor("label", self.labels[probabilities.argmax(axis=1, keepdims=True)])
        confidence = pb_utils.Tensor("confidence", probabilities.max(axis=1, keepdims=True))
        return pb_utils.InferenceResponse([label, confidence])
