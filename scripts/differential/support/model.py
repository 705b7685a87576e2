"""Every Python model of the suite. Each is the method that its config's `does` parameter names."""

import json
import os
import time

import numpy as np
import triton_python_backend_utils as pb_utils


def respond(outputs):
    return pb_utils.InferenceResponse([pb_utils.Tensor(name, array) for name, array in outputs.items()])


def failure(code):
    return pb_utils.InferenceResponse([], pb_utils.TritonError("told to fail", getattr(pb_utils.TritonError, code)))


class TritonPythonModel:
    def initialize(self, args):
        config = json.loads(args["model_config"])
        self.args = args
        self.types = {each["name"]: pb_utils.triton_string_to_numpy(each["data_type"]) for each in config["output"]}
        self.answer = getattr(self, config["parameters"]["does"]["string_value"])
        self.decoupled = pb_utils.using_decoupled_model_transaction_policy(config)
        self.totals = {}

    def execute(self, requests):
        responses = [
            self.answer(request, {each.name(): each.as_numpy() for each in request.inputs()}) for request in requests
        ]
        return None if self.decoupled else responses

    def mix(self, request, inputs):
        """Swapped inputs, a missing one and the wrong version each change the result, which stays a small integer."""
        a, b = inputs["A"], inputs.get("B", 7)
        x = (3 * a + b + 10 * int(self.args["model_version"])) % 101
        return respond({"X": x.astype(np.float32), "Y": ((a + 5 * b) % 97).astype(np.float32)})

    def spread(self, request, inputs):
        whole = inputs["A"].astype(np.int64)
        return respond({name: whole.astype("S" if name == "BYTES" else to) for name, to in self.types.items()})

    def gather(self, request, inputs):
        terms = [len(name) * array.astype(np.float64) for name, array in inputs.items()]
        return respond({"X": (sum(terms) % 89).astype(np.float32)})

    def copy(self, request, inputs):
        return respond({f"{name}_OUT": array for name, array in inputs.items()})

    def probe(self, request, inputs):
        """Reports what it was given, or misbehaves as its parameters say."""
        parameters = json.loads(request.parameters() or "{}")
        if "hold" in parameters:
            os.mkdir(parameters["hold"])
            time.sleep(10)
        if "raise" in parameters:
            raise ValueError("told to raise")
        if "fail" in parameters:
            return failure(parameters["fail"])
        seen = {
            "id": request.request_id(),
            "sequence": [request.correlation_id(), request.flags()],
            "parameters": parameters,
            "outputs": sorted(request.requested_output_names()),
            "shape": inputs["A"].shape,
            "args": {key: value for key, value in self.args.items() if key != "model_config"},
        }
        outputs = {"X": inputs["A"], "SEEN": np.array([[json.dumps(seen, sort_keys=True)]], object)}
        outputs.pop(parameters.get("omit"), None)
        return respond(outputs)

    def call(self, request, inputs):
        target = json.loads(request.parameters())["target"]
        response = pb_utils.InferenceRequest(
            model_name=target, inputs=request.inputs(), requested_output_names=["X"]
        ).exec()
        if response.has_error():
            return pb_utils.InferenceResponse([], response.error())
        return respond({"X": response.output_tensors()[0].as_numpy()})

    def count(self, request, inputs):
        """Streams N items, and then the final flag alone, unless a parameter says how else to end."""
        parameters = json.loads(request.parameters() or "{}")
        responses = [respond({"X": np.full(4, item, np.float32)}) for item in range(int(inputs["N"][0]))]
        if "fail" in parameters:
            responses.append(failure(parameters["fail"]))
        last = responses.pop() if "fail" in parameters or "final_with_last" in parameters else None
        sender = request.get_response_sender()
        for response in responses:
            sender.send(response)
        sender.send(last, pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL)

    def total(self, request, inputs):
        """Sums a sequence's inputs, and shows its controls."""
        controls = {name: (array.shape, array.item()) for name, array in sorted(inputs.items()) if name != "A"}
        if not inputs["READY"].item():
            return respond({})
        key = request.correlation_id()
        self.totals[key] = inputs["A"] + (0 if inputs["START"].item() else self.totals[key])
        return respond({"X": self.totals[key], "CONTROLS": np.array([[repr(controls)]], object)})
