// Backends that are one `model.py` for all their models: a user's own, and the adapters for frameworks.
import { fileURLToPath } from 'node:url'
import type { ConfigMessage, Report } from '@consort/config'
import { HOST_FOLDER } from '@consort/workers'
import type { Inspection, ModelSource } from '../definition.ts'
import { SCRIPT } from '../scripts.ts'
import { inspectScript, missingEnvironment, PYTHON } from './definition.ts'
import { environmentPath } from './environment.ts'
import { activate, findInterpreter } from './interpreter.ts'
import type { PythonBackend } from './loader.ts'
import { findMissing, type Requirement } from './requirements.ts'

/** Those of every model that runs in a Python process, which an adapter's own check only has to accept. */
export const PROCESS_PARAMETERS = ['EXECUTION_ENV_PATH', 'execution_timeout_ms']

export function pythonBased(name: string, script: string): PythonBackend {
  const inspect = (model: ModelSource) => inspectScript(model, script)
  return { ...PYTHON, name, script, files: [], runtimes: ['model.py'], isGuessed: false, inspect }
}

export interface Adapter extends Partial<Omit<PythonBackend, 'script' | 'inspect' | 'createLoader'>> {
  /** It is also its folder, whose `model.py` gets each batch as one request. */
  readonly name: string
  readonly files: readonly string[]
  /** Each model needs them all, unless `requirements` chooses. */
  readonly packages: readonly Requirement[]
  inspect?(model: ModelSource): Promise<Partial<Inspection>>
}

/** A framework may run code that is in a model's file, so its models count as code. */
export function defineAdapter(adapter: Adapter): PythonBackend {
  const requirements = (model: ModelSource) => adapter.requirements?.(model) ?? adapter.packages
  const common = pythonBased(adapter.name, fileURLToPath(new URL(`${adapter.name}/model.py`, HOST_FOLDER)))
  return {
    ...common,
    amends: undefined,
    isGuessed: true,
    joinsBatches: true,
    runtimes: [],
    ...adapter,
    requirements,
    check(message, report) {
      SCRIPT.check(message, report)
      checkOneResponse(adapter.name, message, report)
      adapter.check?.(message, report)
    },
    inspect: async (model) => ({
      runsBatches: true,
      problems: missingEnvironment(model),
      findLack: (python) => findLack(model, requirements(model), python),
      ...(await adapter.inspect?.(model)),
    }),
  }
}

function checkOneResponse(backend: string, message: ConfigMessage, report: Report): void {
  if (!message.model_transaction_policy?.decoupled) return
  report.error(['model_transaction_policy'], `a ${backend} model gives one response, so it cannot be decoupled`)
}

/** An environment that is an archive, or is not on this machine, is not looked at. */
async function findLack(model: ModelSource, wanted: readonly Requirement[], python: string | undefined) {
  const setting = model.draft.parameters.EXECUTION_ENV_PATH
  const finding = setting ? activate(environmentPath(setting, model.directory)) : findInterpreter(python)
  const interpreter = await finding.catch(() => undefined)
  return interpreter && findMissing(interpreter, wanted, model.draft)
}
