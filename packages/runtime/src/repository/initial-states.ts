import { join } from 'node:path'
import { LoadProblem } from '@consort/backends'
import type { ModelConfig } from '@consort/config'
import { messageOf, type EncodedTensor } from '@consort/tensor'
import { readRow } from './rows.ts'

/** What each state holds when a sequence starts. With none configured, that is zeros, and variable sizes are 1. */
export function readInitialStates(config: ModelConfig, directory: string): Promise<EncodedTensor[]> {
  return Promise.all(
    (config.sequence?.states ?? []).map(({ inputName, datatype, dims, initial }, index) => {
      const content = initial ?? { dims: dims.map((size) => (size === -1 ? 1 : size)), data: 'zero' }
      return readRow(config, { datatype, ...content }, join(directory, 'initial_state')).catch((error: unknown) => {
        const path = ['sequence_batching', 'state', index, 'initial_state', 0, 'data_file']
        throw new LoadProblem(`the initial state of '${inputName}': ${messageOf(error)}`, path)
      })
    }),
  )
}
