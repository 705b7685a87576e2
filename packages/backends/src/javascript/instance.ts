import { dirname } from 'node:path'
import { inspect } from 'node:util'
import type { ModelConfig } from '@consort/config'
import { decodeTensor, encodeTensor, isErrorCode, messageOf, privateCopy } from '@consort/tensor'
import type { EncodedTensor, Failure, Logger, LogLevel, Tensor } from '@consort/tensor'
import type { ModelCalls } from '../thread/calls.ts'
import type { Instance, InstanceCall, Results, Stopwatch, Values } from '../thread/instance.ts'
import type { JavaScriptModel, ModelContext, ModelOutputs, ModelRequest } from './api.ts'
import { asExecution, inferThrough } from './infer.ts'
import { importModel, redirectConsole } from './module.ts'

export interface JavaScriptSource extends Omit<ModelContext, 'directory' | 'config' | 'infer' | 'log'> {
  readonly path: string
}

export async function openJavaScript(
  { path, ...facts }: JavaScriptSource,
  logger: Logger,
  calls: () => ModelCalls,
): Promise<Instance> {
  const fields = { model: facts.name, instance: facts.instanceName }
  const at = (level: LogLevel) => (message: string) => logger[level](fields, String(message))
  const log = { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') }
  redirectConsole(log)
  const model = await explained('could not be imported', log, () => importModel(path))
  return new JavaScriptInstance(model, { ...facts, directory: dirname(path), infer: inferThrough(calls()), log })
}

class JavaScriptInstance implements Instance {
  readonly file = undefined
  readonly #model: JavaScriptModel
  #context: ModelContext
  #config!: ModelConfig
  #initialized = false

  constructor(model: JavaScriptModel, context: Omit<ModelContext, 'config'>) {
    this.#model = model
    this.#context = { ...context, config: {} }
  }

  async start(config: ModelConfig): Promise<void> {
    this.#config = config
    const context = (this.#context = { ...this.#context, config: config.json })
    await explained('threw in initialize', context.log, async () => this.#model.initialize?.(context))
    this.#initialized = true
  }

  async run(calls: readonly InstanceCall[], stopwatch: Stopwatch): Promise<Results> {
    const requests = calls.map((call) => this.#toRequest(call))
    stopwatch.enterModel()
    const results = await asExecution(calls[0]!.slot, () =>
      this.#model.executeBatch ? this.#together(requests, calls) : this.#singly(requests, calls),
    )
    stopwatch.leaveModel()
    return results
  }

  async close(): Promise<void> {
    if (this.#initialized) await this.#model.finalize?.()
  }

  async #singly(requests: ModelRequest[], calls: readonly InstanceCall[]): Promise<Results> {
    const results: Results = []
    for (const [at, request] of requests.entries()) {
      try {
        results.push(this.#toValues(await this.#model.execute!(request, this.#context), calls[at]!))
      } catch (error) {
        results.push(this.#toFailure(error))
      }
    }
    return results
  }

  async #together(requests: ModelRequest[], calls: readonly InstanceCall[]): Promise<Results> {
    try {
      const answers = await this.#model.executeBatch!(requests, this.#context)
      if (!Array.isArray(answers) || answers.length !== calls.length) {
        throw new Error(`executeBatch must return an array with an entry for each of its ${calls.length} requests`)
      }
      return calls.map((call, at) => this.#toValues(answers[at]!, call))
    } catch (error) {
      const failure = this.#toFailure(error)
      return calls.map(() => failure)
    }
  }

  #toRequest({ inputs, outputs, options }: InstanceCall): ModelRequest {
    const tensors: Record<string, Tensor> = {}
    this.#config.inputs.forEach(({ name }, index) => {
      if (inputs[index]) tensors[name] = decodeTensor(inputs[index])
    })
    const requestedOutputs = outputs.map((index) => this.#config.outputs[index]!.name)
    return { inputs: tensors, requestedOutputs, id: options?.id ?? '', parameters: { ...options?.parameters } }
  }

  #toValues(answer: ModelOutputs | Error, call: InstanceCall): Values | Failure {
    if (answer instanceof Error) return this.#toFailure(answer)
    try {
      return this.#encode(answer, call)
    } catch (error) {
      return { code: 'INTERNAL', message: `model '${this.#config.name}' gave a bad answer: ${messageOf(error)}` }
    }
  }

  #encode(answer: ModelOutputs, call: InstanceCall): Values {
    const specs = this.#config.outputs
    if (typeof answer !== 'object' || answer === null) throw new Error(`${inspect(answer)} is not an object of outputs`)
    const stray = Object.keys(answer).find((name) => !specs.some((spec) => spec.name === name))
    if (stray !== undefined) throw new Error(`'${stray}' is not an output in its config`)

    const values: EncodedTensor[] = []
    for (const index of call.outputs) {
      const { name, datatype } = specs[index]!
      if (answer[name] === undefined) continue
      const tensor = encodeTensor(`output '${name}'`, answer[name], datatype)
      if (tensor.datatype !== datatype) throw new Error(`output '${name}' is ${tensor.datatype}, not ${datatype}`)
      // The model may write its next answer into the same array before this one is stored.
      values[index] = { ...tensor, bytes: privateCopy([tensor.bytes]) }
    }
    return values
  }

  /** An error with one of our codes is an answer. Any other is a bug in the model, whose stack belongs in the log. */
  #toFailure(thrown: unknown): Failure {
    const code = (thrown as { code?: unknown } | undefined)?.code
    if (!isErrorCode(code)) this.#context.log.error(inspect(thrown))
    return {
      code: isErrorCode(code) ? code : 'INTERNAL',
      message: `model '${this.#config.name}' failed: ${messageOf(thrown)}`,
    }
  }
}

/** Logs the stack, and throws an error that is sure to survive the trip to the coordinator. */
async function explained<T>(what: string, log: ModelContext['log'], task: () => Promise<T>): Promise<T> {
  try {
    return await task()
  } catch (error) {
    log.error(inspect(error))
    // eslint-disable-next-line preserve-caught-error -- a cause may not be cloneable
    throw new Error(`it ${what}: ${messageOf(error)}`)
  }
}
