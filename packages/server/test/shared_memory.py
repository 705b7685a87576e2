"""Triton's own client and its shared memory module, against both fronts."""

import os
import queue
import unittest

import numpy as np
import tritonclient.utils.shared_memory as shm
from tritonclient import grpc, http
from tritonclient.utils import InferenceServerException, serialize_byte_tensor

KEY = f"/consort-test-{os.getpid()}"


class Cases:
    def setUp(self):
        self.client = self.api.InferenceServerClient(os.environ[self.address])
        self.addCleanup(self.client.close)
        self.region = shm.create_shared_memory_region("r", KEY, 256)
        self.addCleanup(shm.destroy_shared_memory_region, self.region)
        self.client.register_system_shared_memory("r", KEY, 256)
        self.addCleanup(self.client.unregister_system_shared_memory)

    def placed(self, datatype, count, size):
        given = self.api.InferInput(datatype, [count], datatype)
        given.set_shared_memory("r", size)
        wanted = self.api.InferRequestedOutput(f"{datatype}_OUT")
        wanted.set_shared_memory("r", 64, offset=128)
        return given, wanted

    def test_regions_beside_ordinary_tensors(self):
        shm.set_shared_memory_region(self.region, [np.float32([1, 2, 3])])
        given, wanted = self.placed("FP32", 3, 12)
        carried = self.api.InferInput("INT8", [2], "INT8").set_data_from_numpy(np.int8([4, 5]))
        outputs = [wanted, self.api.InferRequestedOutput("INT8_OUT")]
        result = self.client.infer("echo", [given, carried], outputs=outputs)
        self.assertEqual(result.as_numpy("INT8_OUT").tolist(), [4, 5])
        self.assertEqual(self.shape_of(result.get_output("FP32_OUT")), [3])
        self.assertEqual(shm.get_contents_as_numpy(self.region, np.float32, [4], 128).tolist(), [1, 2, 3, 0])

    def test_strings(self):
        serialized = serialize_byte_tensor(np.array([b"one", b"\0two"], object))
        shm.set_shared_memory_region(self.region, [serialized])
        given, wanted = self.placed("BYTES", 2, len(serialized.item()))
        self.client.infer("echo", [given], outputs=[wanted])
        self.assertEqual(shm.get_contents_as_numpy(self.region, np.object_, [2], 128).tolist(), [b"one", b"\0two"])

    def test_status(self):
        self.client.register_system_shared_memory("part", KEY, 16, offset=8)
        self.assertEqual(self.regions("part"), [("part", KEY, 8, 16)])
        self.client.unregister_system_shared_memory("r")
        self.assertEqual(self.regions(""), [("part", KEY, 8, 16)])

    def test_refusals(self):
        self.client.unregister_cuda_shared_memory()
        self.client.get_cuda_shared_memory_status()
        cases = [
            (lambda: self.client.register_system_shared_memory("r", KEY, 8), "already in manager"),
            (lambda: self.client.register_system_shared_memory("s", KEY, 8, offset=2**64 - 1), "has 256 bytes"),
            (lambda: self.client.get_system_shared_memory_status("s"), "Unable to find system shared memory"),
            (lambda: self.client.get_cuda_shared_memory_status("r"), "Unable to find cuda shared memory"),
            (lambda: self.client.register_cuda_shared_memory("c", b"A" * 86 + b"==", 9, 8), "failed to register"),
        ]
        for call, message in cases:
            self.assertRaisesRegex(InferenceServerException, message, call)


class Http(Cases, unittest.TestCase):
    api, address = http, "HTTP_ADDRESS"

    def shape_of(self, output):
        self.assertNotIn("data", output)
        return output["shape"]

    def regions(self, name):
        regions = self.client.get_system_shared_memory_status(name)
        return [(r["name"], r["key"], r["offset"], r["byte_size"]) for r in regions]


class Grpc(Cases, unittest.TestCase):
    api, address = grpc, "GRPC_ADDRESS"

    def shape_of(self, output):
        return list(output.shape)

    def regions(self, name):
        regions = self.client.get_system_shared_memory_status(name).regions.values()
        return [(r.name, r.key, r.offset, r.byte_size) for r in regions]

    def test_a_stream_fails_once_if_its_output_does_not_fit(self):
        answers = queue.Queue()
        given = grpc.InferInput("X", [1, 1], "FP32").set_data_from_numpy(np.float32([[3]]))
        wanted = grpc.InferRequestedOutput("Y")
        wanted.set_shared_memory("r", 4)
        self.client.start_stream(lambda result, error: answers.put(error))
        for width in (2, 1):
            self.client.async_stream_infer("count", [given], outputs=[wanted], parameters={"width": width})
        self.client.stop_stream()
        errors = [str(error) for error in answers.queue if error]
        self.assertEqual((answers.qsize(), len(errors)), (4, 1))
        self.assertIn("should be at least 8 bytes", errors[0])
        self.assertEqual(shm.get_contents_as_numpy(self.region, np.float32, [2]).tolist(), [3, 0])


if __name__ == "__main__":
    unittest.main()
