import { join } from 'node:path'
import type { Warmup } from '@consort/backends'
import type { ModelConfig, SequenceControl } from '@consort/config'
import { encodeTensor, messageOf, type EncodedTensor } from '@consort/tensor'
import { LoadProblem } from './problem.ts'
import { readRow, rowShape } from './rows.ts'

/**
 * `config` has the sequence tensors among its inputs. Unless a sample gives them, it is a whole sequence of one request,
 * which leaves nothing behind in the model.
 */
export function readWarmups(
  config: ModelConfig,
  initialStates: readonly EncodedTensor[],
  directory: string,
): Promise<Warmup[]> {
  const indexOf = (input: string) => config.inputs.findIndex(({ name }) => name === input)
  const { controls = [], states = [] } = config.sequence ?? {}
  return Promise.all(
    config.warmup.map(async (sample, index) => {
      const inputs: EncodedTensor[] = []
      for (const control of controls) inputs[indexOf(control.name)] = controlRow(config, control)
      states.forEach(({ inputName }, state) => (inputs[indexOf(inputName)] = initialStates[state]!))
      for (const input of sample.inputs) {
        inputs[indexOf(input.name)] = await readRow(config, input, join(directory, 'warmup')).catch(
          (error: unknown) => {
            const message = `input '${input.name}' of warmup sample '${sample.name}': ${messageOf(error)}`
            throw new LoadProblem(message, ['model_warmup', index])
          },
        )
      }
      return { ...sample, inputs }
    }),
  )
}

function controlRow(config: ModelConfig, control: SequenceControl): EncodedTensor {
  const value = control.kind !== 'CORRID' ? control.falseTrue[1] : control.datatype === 'BYTES' ? 'warmup' : 1
  const row = encodeTensor(control.name, { shape: rowShape(config, [1]), data: [value] }, control.datatype)
  return { ...row, bytes: new Uint8Array(row.bytes) }
}
