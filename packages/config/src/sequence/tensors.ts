import type { DataType, Shape } from '@consort/tensor'
import type { ModelConfig } from '../model.ts'

/**
 * The config as the model's code sees it: its inputs, then the controls, then the state inputs; its outputs, then the
 * state outputs that are not among them.
 */
export function withSequenceTensors(config: ModelConfig): ModelConfig {
  if (config.sequence === undefined) return config
  const { controls, states } = config.sequence
  const spec = (name: string, datatype: DataType, dims: Shape) => ({ name, datatype, dims, reshape: undefined })
  const inputs = [
    ...controls.map(({ name, datatype }) => spec(name, datatype, [1])),
    ...states.map(({ inputName, datatype, dims }) => spec(inputName, datatype, dims)),
  ]
  const outputs = states
    .filter(({ outputName }) => !config.outputs.some(({ name }) => name === outputName))
    .map(({ outputName, datatype, dims }) => spec(outputName, datatype, dims))
  return {
    ...config,
    inputs: [...config.inputs, ...inputs.map((input) => ({ ...input, optional: false }))],
    outputs: [...config.outputs, ...outputs.map((output) => ({ ...output, labelFilename: undefined }))],
  }
}
