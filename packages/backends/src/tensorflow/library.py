"""Imports TensorFlow, whose libraries write to stderr as they load, before they have read TF_CPP_MIN_LOG_LEVEL."""

import os

__all__ = ["SavedModel", "text_format", "tf"]

_stderr = os.dup(2)
try:
    if os.environ.get("TF_CPP_MIN_LOG_LEVEL") == "3":
        with open(os.devnull, "wb") as _nowhere:
            os.dup2(_nowhere.fileno(), 2)
    import tensorflow as tf
    from google.protobuf import text_format
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
finally:
    os.dup2(_stderr, 2)
    os.close(_stderr)
