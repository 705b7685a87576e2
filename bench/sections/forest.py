"""`train FOLDER ROWS FEATURES` writes a forest, rows and answers. `loop FOLDER SECONDS` times those rows as a batch."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import xgboost

TREES, DEPTH, TRAINING_ROWS = 500, 8, 10_000


def train(folder: Path, rows: int, features: int) -> None:
    random = np.random.default_rng(0)
    x = random.normal(size=(TRAINING_ROWS + rows, features)).astype(np.float32)
    # Noisy labels keep the trees growing to their full depth.
    label = x @ random.normal(size=features) + 3 * x[:, 0] * x[:, 1] + random.normal(0, 4, len(x)) > 0
    x[random.random(x.shape) < 0.02] = np.nan
    parameters = {"objective": "binary:logistic", "max_depth": DEPTH, "eta": 0.05, "max_bin": 64}
    booster = xgboost.train(parameters, xgboost.DMatrix(x[rows:], label[rows:]), TREES)
    booster.save_model(folder / "xgboost.ubj")
    x[:rows].tofile(folder / "rows")
    booster.inplace_predict(x[:rows]).tofile(folder / "answers")


def loop(folder: Path, seconds: float) -> None:
    booster = xgboost.Booster(model_file=folder / "xgboost.ubj")
    batch = np.fromfile(folder / "rows", np.float32).reshape(-1, booster.num_features())
    booster.inplace_predict(batch)
    times = [time.perf_counter()]
    while times[-1] - times[0] < seconds:
        booster.inplace_predict(batch)
        times.append(time.perf_counter())
    print(json.dumps((1000 * np.diff(times)).tolist()))


if sys.argv[1] == "train":
    train(Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
else:
    loop(Path(sys.argv[2]), float(sys.argv[3]))
