"""The `fil` backend. `settings` are those of definition.ts."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import triton_python_backend_utils as pb_utils

from .forests import Forest, Matrix, open_forest
from .shapes import Declared


class TritonPythonModel:
    _forest: Forest
    _settings: dict[str, Any]

    @classmethod
    def open_file(cls, path: Path, settings: dict[str, Any]) -> None:
        if settings["threads"] > 0:
            # OpenMP reads this as the library is imported.
            os.environ["OMP_NUM_THREADS"] = str(settings["threads"])
        cls._forest = open_forest(settings["library"], path)
        cls._settings = settings

    def initialize(self, args: dict[str, str]) -> None:
        config, forest = json.loads(args["model_config"]), self._forest
        batches = config["max_batch_size"] > 0
        Declared("input", config["input"][0], batches).width_among(
            [forest.features], f"the forest has {forest.features} features"
        )
        sample = np.zeros((1, forest.features), np.float32)
        self._outputs: dict[str, tuple[Callable[[Matrix], Matrix], Declared]] = {}
        for tensor in config["output"]:
            declared = Declared("output", tensor, batches)
            if tensor["name"] == "treeshap_output":
                reason = "the forest gives a Shapley value for each feature and one for the bias, in each class"
                declared.width_among([forest.contributions(sample).size], reason)
                self._outputs[tensor["name"]] = (forest.contributions, declared)
            else:
                self._outputs[tensor["name"]] = (self._predictor(forest.scores(sample).size, declared), declared)

    def _predictor(self, columns: int, declared: Declared) -> Callable[[Matrix], Matrix]:
        """`columns` is how many scores the forest gives for a row."""
        scores, settings = self._forest.scores, self._settings
        if settings["predictsProbabilities"] and columns == 1:
            if declared.width_among([1, 2], "the forest gives the probability of class 1, or of both classes") == 1:
                return scores
            return lambda rows: _both_classes(scores(rows).reshape(-1))
        if settings["predictsProbabilities"] or not settings["isClassifier"]:
            has_classes = columns > 1 and self._forest.targets == 1
            otherwise = ", or get the class with is_classifier true and predict_proba false" if has_classes else ""
            declared.width_among([columns], f"the forest gives {columns} for each row", otherwise)
            return scores
        if self._forest.targets > 1:
            raise pb_utils.TritonModelException(
                "a forest with several targets has no one class: set predict_proba true"
            )
        declared.width_among([1], "the forest gives one class for each row", ", or set predict_proba true")
        if columns > 1:
            return lambda rows: scores(rows).reshape(-1, columns).argmax(axis=1)
        threshold = np.float32(settings["threshold"])
        return lambda rows: scores(rows).astype(np.float32, copy=False) > threshold

    def execute(self, requests: list[pb_utils.InferenceRequest]) -> list[pb_utils.InferenceResponse]:
        (batch,) = requests
        rows, features = batch.inputs()[0].as_numpy(), self._forest.features
        if (given := prod(rows.shape[1:])) != features:
            message = f"input 'input__0' has {given} values in a row, but the forest has {features} features"
            return [pb_utils.InferenceResponse(error=pb_utils.TritonError(message, pb_utils.TritonError.INVALID_ARG))]
        rows = rows.reshape(-1, features)
        tensors = []
        for name in batch.requested_output_names():
            compute, declared = self._outputs[name]
            values = compute(rows).astype(np.float32, copy=False)
            tensors.append(pb_utils.Tensor(name, values.reshape(declared.shape_for(len(rows)))))
        return [pb_utils.InferenceResponse(tensors)]


def _both_classes(positive: Matrix) -> Matrix:
    return np.stack([1 - positive, positive], axis=1)
