"""Each library's forest behind one interface. A library is imported only when its own file is opened."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from triton_python_backend_utils import Logger, TritonModelException

Matrix = NDArray[Any]


class Forest(Protocol):
    features: int
    targets: int

    def scores(self, rows: Matrix) -> Matrix:
        """For each row: a value for each target, the probability of class 1, or that of each of several classes."""

    def contributions(self, rows: Matrix) -> Matrix:
        """For each row and class: the Shapley value of each feature, and then the bias."""


class XgboostForest:
    def __init__(self, path: Path) -> None:
        import xgboost

        self._matrix = xgboost.DMatrix
        # From memory, the format is told by the content and not by the file's extension.
        content = bytearray(path.read_bytes())
        if not content:
            raise TritonModelException(f"{path} is empty")
        try:
            self._booster = xgboost.Booster(model_file=content)
        except (xgboost.core.XGBoostError, UnicodeDecodeError) as error:
            if content.startswith(b"{"):
                raise TritonModelException(f"XGBoost cannot read {path}: {str(error).splitlines()[0]}") from None
            raise TritonModelException(
                f"{path} is neither JSON nor UBJSON, and XGBoost {xgboost.__version__} cannot read it. If it has the "
                "old binary format, install 'xgboost<3.1', or load it with that and save it as xgboost.ubj"
            ) from None
        learner = json.loads(self._booster.save_config())["learner"]
        if learner["objective"]["name"] == "multi:softmax":
            # The trees are the same, and this objective gives the probabilities in place of the best class.
            self._booster.set_param({"objective": "multi:softprob"})
        self._is_linear = learner["gradient_booster"]["name"] == "gblinear"
        rounds, best = self._booster.num_boosted_rounds(), self._booster.attr("best_iteration")
        if best is not None and int(best) + 1 < rounds and not self._is_linear:
            Logger.log_warn(
                f"all {rounds} rounds of {path} are used, as on Triton, but XGBoost's scikit-learn classes stop at the "
                f"best one, and so answer otherwise: to match them, save `model.get_booster()[:{int(best) + 1}]`"
            )
        self.features: int = self._booster.num_features()
        self.targets = int(learner["learner_model_param"].get("num_target", 1))

    def scores(self, rows: Matrix) -> Matrix:
        if self._is_linear:
            # Only trees can predict in place.
            return np.asarray(self._booster.predict(self._matrix(rows), validate_features=False))
        return np.asarray(self._booster.inplace_predict(rows, validate_features=False))

    def contributions(self, rows: Matrix) -> Matrix:
        return np.asarray(self._booster.predict(self._matrix(rows), pred_contribs=True, validate_features=False))


class LightgbmForest:
    def __init__(self, path: Path) -> None:
        import lightgbm

        # LightGBM finds its trees by their sizes in bytes, and aborts if they are cut short or have Windows' line ends.
        text = path.read_text("utf-8", "replace")
        sizes = re.search(r"^tree_sizes=([\d ]+)$", text, re.MULTILINE)
        if sizes and sum(map(int, sizes[1].split())) > len(text) - sizes.end():
            raise TritonModelException(f"{path} ends before its last tree: copy or save it again")
        self._booster = lightgbm.Booster(model_str=text)
        self.features: int = self._booster.num_feature()
        self.targets = 1

    def scores(self, rows: Matrix) -> Matrix:
        return np.asarray(self._booster.predict(rows))

    def contributions(self, rows: Matrix) -> Matrix:
        return np.asarray(self._booster.predict(rows, pred_contrib=True))


class TreeliteForest:
    def __init__(self, path: Path) -> None:
        import treelite

        self._predict = treelite.gtil.predict
        self._model = treelite.Model.deserialize(str(path))
        self.features: int = self._model.num_feature
        self.targets = int(self._model.get_header_accessor().get_field("num_target")[0])

    def scores(self, rows: Matrix) -> Matrix:
        return np.asarray(self._predict(self._model, rows))

    def contributions(self, rows: Matrix) -> Matrix:
        raise TritonModelException(
            "Treelite computes no Shapley values: remove output 'treeshap_output', or serve an XGBoost or LightGBM file"
        )


def open_forest(library: str, path: Path) -> Forest:
    if library == "xgboost":
        return XgboostForest(path)
    return LightgbmForest(path) if library == "lightgbm" else TreeliteForest(path)
