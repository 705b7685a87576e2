"""Inner tensors and explain, through Triton's client. Run by debug-tensors.test.ts."""

import json
import os
import unittest

import numpy as np
import tritonclient.utils.shared_memory as shm
from tritonclient import grpc, http

EXPLAIN = {"explain": True}


def x_of(api, value):
    return [api.InferInput("X", [1, 1], "FP32").set_data_from_numpy(np.float32([[value]]))]


class Cases:
    def setUp(self):
        self.client = self.api.InferenceServerClient(os.environ[self.address])
        self.addCleanup(self.client.close)

    def test_inner_tensors_beside_an_output(self):
        due = {"inner/t1": 2, "t1": 3, "Y": 4}
        result = self.client.infer("outer", x_of(self.api, 1), outputs=[self.api.InferRequestedOutput(n) for n in due])
        self.assertEqual({name: result.as_numpy(name).item() for name in due}, due)

    def test_an_inner_tensor_in_shared_memory(self):
        key = f"/consort-test-{os.getpid()}"
        region = shm.create_shared_memory_region("r", key, 4)
        self.addCleanup(shm.destroy_shared_memory_region, region)
        self.client.register_system_shared_memory("r", key, 4)
        self.addCleanup(self.client.unregister_system_shared_memory)
        wanted = self.api.InferRequestedOutput("inner/t1")
        wanted.set_shared_memory("r", 4)
        result = self.client.infer("outer", x_of(self.api, 1), outputs=[wanted], parameters=EXPLAIN)
        self.assertEqual(shm.get_contents_as_numpy(region, np.float32, [1]).tolist(), [2])
        self.assertEqual([call["model"] for call in self.explanation(result)["calls"]], ["inner"])

    def test_explain(self):
        inner, last = self.explanation(self.client.infer("outer", x_of(self.api, 1), parameters=EXPLAIN))["calls"]
        self.assertEqual([call["step"] for call in inner["calls"]], [1, 2])
        self.assertEqual((last["model"], last["device"], last["batch_size"]), ("add", "cpu", 1))


class Http(Cases, unittest.TestCase):
    api, address = http, "HTTP_ADDRESS"

    def explanation(self, result):
        return json.loads(result.get_response()["parameters"]["explain"])


class Grpc(Cases, unittest.TestCase):
    api, address = grpc, "GRPC_ADDRESS"

    def explanation(self, result):
        return json.loads(result.get_response().parameters["explain"].string_param)

    def test_a_stream_ends_with_its_explanation(self):
        heard = []
        self.client.start_stream(lambda result, error: heard.append(error or result))
        self.client.async_stream_infer("count", x_of(grpc, 2), parameters=EXPLAIN)
        self.client.stop_stream()
        *items, last = heard
        self.assertEqual([item.as_numpy("Y").item() for item in items], [0, 1])
        self.assertTrue(last.get_response().parameters["triton_final_response"].bool_param)
        self.assertEqual(self.explanation(last)["responses"], 2)


if __name__ == "__main__":
    unittest.main()
