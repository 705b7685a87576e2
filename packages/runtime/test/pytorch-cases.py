"""Loads and calls the adapter for each case of a JSON file. Each gets a fork, which saves importing PyTorch again."""

import json
import multiprocessing
import sys
from pathlib import Path

BACKENDS = Path(__file__).parents[2] / "backends"
sys.path.insert(0, str(BACKENDS / "python"))
sys.dont_write_bytecode = True

import numpy as np
import torch.export.passes
import torch.export.pt2_archive._package  # noqa: F401
from triton_python_backend_utils import Logger, _model, _server, testing
from triton_python_backend_utils._fakes import FakeServer

Adapter = _model.import_backend(BACKENDS / "src/pytorch/model.py")


def run(case):
    outcome = {"warnings": []}
    Logger.log_warn = outcome["warnings"].append
    stage = "loadError"
    try:
        with _server.using(FakeServer(case["folder"], {}, [])):
            adapter = Adapter()
            adapter.initialize(case["args"])
            stage = "error"
            request = testing.request({name: np.float32([[x]]) for name, x in case["inputs"].items()})
            outputs = testing.outputs(adapter.execute([request])[0])
            outcome["outputs"] = {name: array.ravel().tolist() for name, array in outputs.items()}
            adapter.finalize()
    except Exception as error:
        outcome[stage] = str(error)
    return outcome


with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
    print(json.dumps(pool.map(run, json.loads(Path(sys.argv[1]).read_text()), 1)))
