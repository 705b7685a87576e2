"""Triton's own client and its CUDA shared memory module. Each line of input calls a function, and gets a line back."""

import json
import sys

import numpy as np
from tritonclient import grpc, http
from tritonclient.utils import InferenceServerException, serialize_byte_tensor, triton_to_np_dtype
from tritonclient.utils import cuda_shared_memory as shm

protocol, address = sys.argv[1:]
api = {"http": http, "grpc": grpc}[protocol]
client = api.InferenceServerClient(address)
regions = {}


def create(name, byte_size, gpu=0):
    regions[name] = shm.create_shared_memory_region(name, byte_size, gpu)
    return shm.get_raw_handle(regions[name]).decode()


def free(name):
    shm.destroy_shared_memory_region(regions.pop(name))


def write(name, values):
    if isinstance(values[0], str):
        array = serialize_byte_tensor(np.array([value.encode() for value in values], object))
    else:
        array = np.float32(values)
    shm.set_shared_memory_region(regions[name], [array])


def read(name, count, datatype="FP32"):
    values = shm.get_contents_as_numpy(regions[name], triton_to_np_dtype(datatype), [count]).tolist()
    return [value.decode() for value in values] if datatype == "BYTES" else values


def register(name, handle, gpu, byte_size):
    client.register_cuda_shared_memory(name, handle.encode(), gpu, byte_size)


def unregister(name=""):
    client.unregister_cuda_shared_memory(name)


def status(name=""):
    answer = client.get_cuda_shared_memory_status(name)
    if api is http:
        return sorted([each["name"], each["device_id"], each["byte_size"]] for each in answer)
    return sorted([each.name, each.device_id, each.byte_size] for each in answer.regions.values())


def infer(model, inputs, outputs):
    """A place is a region, a size and perhaps an offset. Gives the values of the outputs that have none."""
    given = [api.InferInput(name, each["shape"], each.get("datatype", "FP32")) for name, each in inputs.items()]
    for tensor, each in zip(given, inputs.values()):
        if "place" in each:
            tensor.set_shared_memory(*each["place"])
        else:
            tensor.set_data_from_numpy(np.array(each["data"], triton_to_np_dtype(tensor.datatype())))
    wanted = [api.InferRequestedOutput(name) for name in outputs]
    for tensor, place in zip(wanted, outputs.values()):
        if place:
            tensor.set_shared_memory(*place)
    result = client.infer(model, given, outputs=wanted)
    return {name: result.as_numpy(name).ravel().tolist() for name, place in outputs.items() if not place}


for line in sys.stdin:
    function, *arguments = json.loads(line)
    try:
        reply = {"value": globals()[function](*arguments)}
    except InferenceServerException as error:
        reply = {"error": str(error)}
    print(json.dumps(reply), flush=True)
