// The code of the bench's Python and JavaScript models, each from a tensor X to a tensor Y. The Python runs on Triton too.

const HEAD = `import triton_python_backend_utils as pb_utils


class TritonPythonModel:`

/** `expression` is NumPy, of the array `x`. */
export function pythonStep(expression: string): string {
  return `${HEAD}
    def execute(self, requests):
        responses = []
        for request in requests:
            x = pb_utils.get_input_tensor_by_name(request, "X").as_numpy()
            responses.append(pb_utils.InferenceResponse([pb_utils.Tensor("Y", ${expression})]))
        return responses
`
}

/** Calls `models` in turn. */
export function pythonScript(models: readonly string[], isAsync: boolean): string {
  return `${HEAD}
    ${isAsync ? 'async ' : ''}def execute(self, requests):
        responses = []
        for request in requests:
            x = pb_utils.get_input_tensor_by_name(request, "X").as_numpy()
            for model in ${JSON.stringify(models)}:
                inputs = [pb_utils.Tensor("X", x)]
                call = pb_utils.InferenceRequest(model_name=model, inputs=inputs, requested_output_names=["Y"])
                answer = ${isAsync ? 'await call.async_exec()' : 'call.exec()'}
                if answer.has_error():
                    raise pb_utils.TritonModelException(answer.error().message())
                x = pb_utils.get_output_tensor_by_name(answer, "Y").as_numpy()
            responses.append(pb_utils.InferenceResponse([pb_utils.Tensor("Y", x)]))
        return responses
`
}

/** Calls `models` in turn. */
export function javascriptScript(models: readonly string[]): string {
  return `export async function execute({ inputs: { X } }, context) {
  for (const model of ${JSON.stringify(models)}) X = (await context.infer(model, { X })).outputs.Y
  return { Y: X }
}
`
}
