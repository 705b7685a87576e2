import { hostModule, hostProgram } from '@consort/workers'
import type { BackendDefinition } from '../definition.ts'
import { executionSettings, readCode, SCRIPT, scriptReplica } from '../scripts.ts'
import type { JavaScriptSource } from './host.ts'

export const JAVASCRIPT: BackendDefinition = {
  ...SCRIPT,
  name: 'javascript',
  files: ['model.js', 'model.mjs', 'model.ts'],
  check(message, report) {
    SCRIPT.check(message, report)
    if (!message.sequence_batching?.iterative_sequence) return
    const text = `a JavaScript model cannot reschedule a request, so it cannot have 'iterative_sequence'`
    report.error(['sequence_batching', 'iterative_sequence'], text, { fix: 'stream from a decoupled model instead' })
  },
  inspect: async ({ path }) => ({ runsBatches: (await readCode(path)).includes('executeBatch') }),
  createLoader: ({ workers }) => ({
    async open(model) {
      const { draft, version, path, instances, signal } = model
      const { name, parameters } = draft
      const specs = instances.map((instance) => {
        const { name: instanceName, device } = instance
        const source: JavaScriptSource = { name, version, path, parameters, instanceName, device }
        const program = hostProgram({ model: name, instance: instanceName })
        return { ...scriptReplica(model, instance, source), program, module: hostModule('javascript') }
      })
      const replicas = await workers.open(name, specs, signal)
      return { ...replicas, start: (config, warmups) => replicas.start(config, warmups, executionSettings(draft)) }
    },
  }),
}
