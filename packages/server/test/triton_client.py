"""Drives Triton's own HTTP client against the server at the address given. Run by triton-client.test.ts."""

import asyncio
import sys
import unittest

import numpy as np
from tritonclient import http
from tritonclient.http import aio
from tritonclient.utils import InferenceServerException, triton_to_np_dtype

ADDRESS = sys.argv.pop(1)
INTEGERS = ["UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64"]


def sample(datatype):
    """The values of a data type that are the easiest to get wrong."""
    dtype = triton_to_np_dtype(datatype)
    if datatype in INTEGERS:
        return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).max - 1, 0], dtype)
    if datatype == "BOOL":
        return np.array([True, False])
    if datatype == "BYTES":
        return np.array([b"", "né\0😀".encode(), b'"\\'], dtype)
    if datatype == "BF16":
        return np.array([1.5, -0.0, np.inf], dtype)
    return np.array([0.1, -0.0, np.nan, np.inf, -np.inf, np.finfo(dtype).max, np.finfo(dtype).tiny], dtype)


def tensor(name, datatype, array, binary=True):
    return http.InferInput(name, list(array.shape), datatype).set_data_from_numpy(array, binary_data=binary)


def operands(left):
    return [tensor("INPUT0", "FP32", left), tensor("INPUT1", "FP32", np.ones_like(left), binary=False)]


ROWS = np.arange(32, dtype=np.float32).reshape(2, 16)


class TritonClient(unittest.TestCase):
    def setUp(self):
        self.client = http.InferenceServerClient(ADDRESS, concurrency=4)
        self.addCleanup(self.client.close)

    def test_every_data_type(self):
        for datatype in ["BOOL", *INTEGERS, "FP16", "BF16", "FP32", "FP64", "BYTES"]:
            for binary in [True] if datatype in ("FP16", "BF16") else [True, False]:
                for array in sample(datatype), sample(datatype)[:0]:
                    with self.subTest(datatype=datatype, binary=binary, size=array.size):
                        inputs = [tensor(datatype, datatype, array, binary)]
                        outputs = [http.InferRequestedOutput(f"{datatype}_OUT", binary_data=binary)]
                        echo = self.client.infer("echo", inputs, outputs=outputs).as_numpy(f"{datatype}_OUT")
                        self.assertEqual(echo.shape, array.shape)
                        if datatype == "BYTES":
                            self.assertEqual([text if binary else text.encode() for text in echo], list(array))
                        else:
                            self.assertEqual(echo.tobytes(), array.tobytes())

    def test_ensemble_with_each_compression(self):
        for coding in None, "gzip", "deflate":
            result = self.client.infer(
                "ensemble_add_sub",
                operands(ROWS),
                model_version="1",
                request_id="seven",
                priority=1,
                timeout=60_000_000,
                request_compression_algorithm=coding,
                response_compression_algorithm=coding,
            )
            self.assertEqual(result.get_response()["id"], "seven")
            self.assertEqual(result.get_response()["model_version"], "1")
            np.testing.assert_array_equal(result.as_numpy("OUTPUT0"), ROWS + 1)
            np.testing.assert_array_equal(result.as_numpy("OUTPUT1"), ROWS - 1)

    def test_classification(self):
        outputs = [http.InferRequestedOutput("OUTPUT0", class_count=2), http.InferRequestedOutput("OUTPUT1", False)]
        result = self.client.infer("ensemble_add_sub", operands(ROWS), outputs=outputs)
        best = [[b"16.000000:15", b"15.000000:14"], [b"32.000000:15", b"31.000000:14"]]
        self.assertEqual(result.as_numpy("OUTPUT0").tolist(), best)
        np.testing.assert_array_equal(result.as_numpy("OUTPUT1"), ROWS - 1)

    def test_async_infer(self):
        calls = [self.client.async_infer("ensemble_add_sub", operands(ROWS * index)) for index in range(8)]
        for index, call in enumerate(calls):
            np.testing.assert_array_equal(call.get_result().as_numpy("OUTPUT0"), ROWS * index + 1)

    def test_aio(self):
        async def run():
            async with aio.InferenceServerClient(ADDRESS) as client:
                self.assertTrue(await client.is_server_ready())
                return await asyncio.gather(*(client.infer("ensemble_add_sub", operands(ROWS * i)) for i in range(8)))

        for index, result in enumerate(asyncio.run(run())):
            np.testing.assert_array_equal(result.as_numpy("OUTPUT0"), ROWS * index + 1)

    def test_metadata(self):
        client = self.client
        self.assertTrue(client.is_server_live() and client.is_server_ready() and client.is_model_ready("adder", "1"))
        self.assertFalse(client.is_model_ready("missing"))
        self.assertIn("binary_tensor_data", client.get_server_metadata()["extensions"])
        metadata = client.get_model_metadata("ensemble_add_sub")
        self.assertEqual(metadata["inputs"][0], {"name": "INPUT0", "datatype": "FP32", "shape": [-1, 16]})
        config = client.get_model_config("ensemble_add_sub")
        self.assertEqual(config["input"][0]["dims"], [16])
        self.assertEqual(config["ensemble_scheduling"]["step"][0]["model_version"], -1)

    def test_statistics(self):
        def rows():
            return self.client.get_inference_statistics("adder", "1")["model_stats"][0]["inference_count"]

        before = rows()
        self.client.infer("ensemble_add_sub", operands(ROWS))
        self.assertEqual(rows(), before + 2)
        self.assertIn("echo", [model["name"] for model in self.client.get_inference_statistics()["model_stats"]])

    def test_errors(self):
        cases = [
            ("missing", operands(ROWS), "404", "missing"),
            ("ensemble_add_sub", operands(ROWS[:, :3]), "400", "unexpected shape for input"),
            ("ensemble_add_sub", operands(ROWS)[:1], "400", "inputs but got"),
        ]
        for model, inputs, status, message in cases:
            with self.assertRaisesRegex(InferenceServerException, message) as caught:
                self.client.infer(model, inputs)
            self.assertEqual(caught.exception.status(), status)

    def test_a_refusal_is_read_after_a_large_body_is_sent(self):
        with self.assertRaisesRegex(InferenceServerException, "memory-budget"):
            self.client.infer("echo", [tensor("UINT8", "UINT8", np.zeros(96 << 20, np.uint8))])
        self.assertTrue(self.client.is_server_live())


unittest.main()
