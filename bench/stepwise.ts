// What a client must do without ensembles: call each model itself, and carry the tensors between them.
import type { Client, TensorLike, Tensor } from 'consort/client'
import type { Tensors } from './answers.ts'

export type Call = (inputs: Readonly<Record<string, TensorLike>>) => Promise<Tensors>

interface Step {
  model_name: string
  input_map: Record<string, string>
  output_map: Record<string, string>
}

export function direct(client: Client, model: string): Call {
  return async (inputs) => (await client.infer(model, inputs)).outputs
}

/**
 * Does the work of `model` with one request for each of its steps, and for theirs if they are ensembles too. It goes in
 * the order of the config, and its answer holds the inner tensors as well.
 */
export async function stepwise(client: Client, model: string): Promise<Call> {
  const { ensemble_scheduling } = (await client.modelConfig(model)) as { ensemble_scheduling?: { step: Step[] } }
  if (!ensemble_scheduling) return direct(client, model)
  const steps = await Promise.all(
    ensemble_scheduling.step.map(async (step) => ({
      call: await stepwise(client, step.model_name),
      reads: Object.entries(step.input_map),
      writes: Object.entries(step.output_map),
    })),
  )
  return async (inputs) => {
    const written: Record<string, Tensor> = {}
    for (const { call, reads, writes } of steps) {
      const stepInputs: Record<string, TensorLike> = {}
      for (const [input, tensor] of reads) stepInputs[input] = written[tensor] ?? inputs[tensor]!
      const outputs = await call(stepInputs)
      for (const [output, tensor] of writes) written[tensor] = outputs[output]!
    }
    return written
  }
}
