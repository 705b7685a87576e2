import { join } from 'node:path'
import { LoadProblem } from '@consort/backends'
import type { ModelConfig } from '@consort/config'
import { controlsFor } from '@consort/scheduler'
import { messageOf, type EncodedTensor } from '@consort/tensor'
import type { Warmup } from '@consort/workers'
import { readRow } from './rows.ts'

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
      controlsOfWhole(config).forEach((row, at) => (inputs[indexOf(controls[at]!.name)] = row))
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

function controlsOfWhole(config: ModelConfig): EncodedTensor[] {
  if (!config.sequence) return []
  const id = config.sequence.controls.some(({ datatype }) => datatype === 'BYTES') ? 'warmup' : 1
  return controlsFor(config, { id, start: true, end: true })
}
