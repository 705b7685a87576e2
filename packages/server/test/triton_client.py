"""Drives Triton's own clients against both fronts, whose addresses are in the environment. Run by triton-client.test.ts."""

import asyncio
import os
import queue
import re
import unittest
from typing import ClassVar

import numpy as np
from tritonclient import grpc, http
from tritonclient.grpc import aio as grpc_aio
from tritonclient.http import aio as http_aio
from tritonclient.utils import InferenceServerException, triton_to_np_dtype

HTTP_ADDRESS, GRPC_ADDRESS = os.environ["HTTP_ADDRESS"], os.environ["GRPC_ADDRESS"]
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


ROWS = np.arange(32, dtype=np.float32).reshape(2, 16)


class EitherFront:
    """Its subclasses say how their client spells things. `binary` is HTTP's binary data, and gRPC's raw contents."""

    def operands(self, left):
        return [self.tensor("INPUT0", "FP32", left), self.tensor("INPUT1", "FP32", np.ones_like(left))]

    def test_every_data_type(self):
        for datatype in ["BOOL", *INTEGERS, "FP16", "BF16", "FP32", "FP64", "BYTES"]:
            for binary in [True] if datatype in self.binary_only else [True, False]:
                for array in sample(datatype), sample(datatype)[:0]:
                    with self.subTest(datatype=datatype, binary=binary, size=array.size):
                        inputs = [self.tensor(datatype, datatype, array, binary)]
                        outputs = [self.output(f"{datatype}_OUT", binary)]
                        echo = self.client.infer("echo", inputs, outputs=outputs).as_numpy(f"{datatype}_OUT")
                        self.assertEqual(echo.shape, array.shape)
                        if datatype == "BYTES":
                            texts = [text if isinstance(text, bytes) else text.encode() for text in echo]
                            self.assertEqual(texts, list(array))
                        else:
                            self.assertEqual(echo.tobytes(), array.tobytes())

    def test_outputs_in_another_order_or_a_subset(self):
        expected = {"OUTPUT0": ROWS + 1, "OUTPUT1": ROWS - 1}
        for names in ["OUTPUT1", "OUTPUT0"], ["OUTPUT1"], ["OUTPUT0"]:
            result = self.client.infer("ensemble_add_sub", self.operands(ROWS), outputs=list(map(self.output, names)))
            self.assertEqual([output["name"] for output in result.get_response(**self.AS_JSON)["outputs"]], names)
            for name in names:
                np.testing.assert_array_equal(result.as_numpy(name), expected[name])

    def test_options(self):
        options = {"model_version": "1", "request_id": "seven", "priority": 1, "timeout": 60_000_000}
        response = self.client.infer("ensemble_add_sub", self.operands(ROWS), **options).get_response(**self.AS_JSON)
        self.assertEqual((response["id"], response["model_version"]), ("seven", "1"))

    def test_each_compression(self):
        array = np.arange(500_000, dtype=np.int32) // 7
        for coding in None, "gzip", "deflate":
            result = self.client.infer("echo", [self.tensor("INT32", "INT32", array)], **self.compression(coding))
            np.testing.assert_array_equal(result.as_numpy("INT32_OUT"), array)

    def test_classification(self):
        outputs = [self.output("OUTPUT0", class_count=2), self.output("OUTPUT1", False)]
        result = self.client.infer("ensemble_add_sub", self.operands(ROWS), outputs=outputs)
        best = [[b"16.000000:15", b"15.000000:14"], [b"32.000000:15", b"31.000000:14"]]
        self.assertEqual(result.as_numpy("OUTPUT0").tolist(), best)
        np.testing.assert_array_equal(result.as_numpy("OUTPUT1"), ROWS - 1)

    def test_sequence_parameters_come_back(self):
        for id in 7, 2**63 - 1, "7":
            result = self.client.infer("ensemble_add_sub", self.operands(ROWS), sequence_id=id, sequence_start=True)
            expected = {"sequence_id": id, "sequence_start": True, "sequence_end": False}
            self.assertEqual(self.parameters(result), expected)

    def test_async_infer(self):
        waits = [self.start("ensemble_add_sub", self.operands(ROWS * index)) for index in range(8)]
        for index, wait in enumerate(waits):
            np.testing.assert_array_equal(wait().as_numpy("OUTPUT0"), ROWS * index + 1)

    def test_aio(self):
        async def run():
            async with self.aio_client() as client:
                self.assertTrue(await client.is_server_ready())
                calls = (client.infer("ensemble_add_sub", self.operands(ROWS * index)) for index in range(8))
                return await asyncio.gather(*calls)

        for index, result in enumerate(asyncio.run(run())):
            np.testing.assert_array_equal(result.as_numpy("OUTPUT0"), ROWS * index + 1)

    def test_metadata(self):
        client = self.client
        self.assertTrue(client.is_server_live() and client.is_server_ready() and client.is_model_ready("adder", "1"))
        self.assertIn("binary_tensor_data", client.get_server_metadata(**self.AS_JSON)["extensions"])
        shape = [self.int64(-1), self.int64(16)]
        metadata = client.get_model_metadata("ensemble_add_sub", **self.AS_JSON)
        self.assertEqual(metadata["inputs"][0], {"name": "INPUT0", "datatype": "FP32", "shape": shape})
        config = client.get_model_config("ensemble_add_sub", **self.AS_JSON)
        config = config.get("config", config)
        self.assertEqual(config["input"][0]["dims"], shape[1:])
        self.assertEqual(config["ensemble_scheduling"]["step"][0]["model_version"], self.int64(-1))

    def test_statistics(self):
        def statistics(*target):
            return self.client.get_inference_statistics(*target, **self.AS_JSON)["model_stats"]

        before = int(statistics("adder", "1")[0].get("inference_count", 0))
        self.client.infer("ensemble_add_sub", self.operands(ROWS))
        self.assertEqual(statistics("adder", "1")[0]["inference_count"], self.int64(before + 2))
        self.assertIn("echo", [model["name"] for model in statistics()])

    def test_errors(self):
        one = [self.tensor("X", "FP32", np.ones((1, 1), np.float32))]
        cases = [
            ("missing", self.operands(ROWS), {}, "404 NOT_FOUND", "missing"),
            ("adder", self.operands(ROWS), {"model_version": "9"}, "404 NOT_FOUND", "version"),
            ("adder", self.operands(ROWS[:, :3]), {}, "400 INVALID_ARGUMENT", "unexpected shape for input"),
            ("adder", self.operands(ROWS)[:1], {}, "400 INVALID_ARGUMENT", "inputs but got"),
            ("count", one, {}, "501 UNIMPLEMENTED", "doesn't support models with decoupled transaction policy"),
            ("echo", [self.tensor("BOOL", "BOOL", sample("BOOL"))], {"parameters": {"fail": "é"}}, "500 INTERNAL", "é"),
        ]
        for model, inputs, options, statuses, message in cases:
            with self.assertRaisesRegex(InferenceServerException, message) as caught:
                self.client.infer(model, inputs, **options)
            self.assertIn(caught.exception.status().removeprefix("StatusCode."), statuses.split())


class Http(EitherFront, unittest.TestCase):
    binary_only = ("BF16",)

    AS_JSON: ClassVar = {}
    int64 = int

    def setUp(self):
        self.client = http.InferenceServerClient(HTTP_ADDRESS, concurrency=4)
        self.addCleanup(self.client.close)

    def aio_client(self):
        return http_aio.InferenceServerClient(HTTP_ADDRESS)

    def tensor(self, name, datatype, array, binary=True):
        return http.InferInput(name, list(array.shape), datatype).set_data_from_numpy(array, binary_data=binary)

    def output(self, name, binary=True, class_count=0):
        return http.InferRequestedOutput(name, binary, class_count)

    def compression(self, coding):
        return {"request_compression_algorithm": coding, "response_compression_algorithm": coding}

    def parameters(self, result):
        return result.get_response()["parameters"]

    def start(self, model, inputs):
        return self.client.async_infer(model, inputs).get_result

    def test_json_beside_binary_data(self):
        inputs = [self.tensor("INPUT0", "FP32", ROWS), self.tensor("INPUT1", "FP32", ROWS, binary=False)]
        np.testing.assert_array_equal(self.client.infer("ensemble_add_sub", inputs).as_numpy("OUTPUT0"), ROWS * 2)

    def test_an_unknown_model_is_not_ready(self):
        self.assertFalse(self.client.is_model_ready("missing"))

    def test_a_refusal_is_read_after_a_large_body_is_sent(self):
        with self.assertRaisesRegex(InferenceServerException, "memory-budget"):
            self.client.infer("echo", [self.tensor("UINT8", "UINT8", np.zeros(96 << 20, np.uint8))])
        self.assertTrue(self.client.is_server_live())


def grpc_parameters(result):
    parameters = result.get_response().parameters
    return {name: getattr(value, value.WhichOneof("parameter_choice")) for name, value in parameters.items()}


class Grpc(EitherFront, unittest.TestCase):
    binary_only = ("FP16", "BF16")

    AS_JSON: ClassVar = {"as_json": True}
    int64 = str
    parameters = staticmethod(grpc_parameters)

    def setUp(self):
        self.client = grpc.InferenceServerClient(GRPC_ADDRESS)
        self.addCleanup(self.client.close)

    def aio_client(self):
        return grpc_aio.InferenceServerClient(GRPC_ADDRESS)

    def tensor(self, name, datatype, array, binary=True):
        tensor = grpc.InferInput(name, list(array.shape), datatype)
        if binary:
            return tensor.set_data_from_numpy(array)
        # The client has no method for typed contents.
        field = re.sub(r"(?<=int)(8|16|32)", "", datatype.lower()) + "_contents"
        getattr(tensor._get_tensor().contents, field).extend(array.flatten().tolist())
        return tensor

    def output(self, name, binary=True, class_count=0):
        return grpc.InferRequestedOutput(name, class_count)

    def compression(self, coding):
        return {"compression_algorithm": coding}

    def start(self, model, inputs):
        results = queue.Queue()
        self.client.async_infer(model, inputs, lambda result, error: results.put(result or error))
        return results.get


if __name__ == "__main__":
    unittest.main()
