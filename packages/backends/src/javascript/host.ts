import { dirname } from 'node:path'
import { inspect, types } from 'node:util'
import { messageOf, type Failure, type LogLevel } from '@consort/tensor'
import type { Instance, InstanceCall, ModelSpec, Results, Send, StepRun, ThreadContext } from '@consort/workers/host'
import { Answers, NOT_DECOUPLED } from './answers.ts'
import type { ModelContext, ModelRequest } from './api.ts'
import { drain } from './drain.ts'
import { asExecution, callsThrough, turnTo } from './infer.ts'
import { importModel, redirectConsole, type AnyModel } from './module.ts'
import { Request } from './request.ts'

export interface JavaScriptSource extends Omit<ModelContext, 'directory' | 'config' | 'infer' | 'stream' | 'log'> {
  readonly path: string
}

export async function open({ path, ...facts }: JavaScriptSource, thread: ThreadContext): Promise<Instance> {
  const at = (level: LogLevel) => (message: string) => thread.log(level, String(message))
  const log = { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') }
  redirectConsole(log)
  const model = await explained('could not be imported', log, () => importModel(path))
  return new JavaScriptInstance(model, { ...facts, directory: dirname(path), log }, thread.calls)
}

class JavaScriptInstance implements Instance {
  readonly #model: AnyModel
  #context: ModelContext
  #config!: ModelSpec
  #answers!: Answers
  #isServing = false

  constructor(
    model: AnyModel,
    context: Omit<ModelContext, 'config' | 'infer' | 'stream'>,
    calls: ThreadContext['calls'],
  ) {
    this.#model = model
    this.#context = { ...context, ...callsThrough(calls, () => this.#isServing), config: {} }
  }

  async start(config: ModelSpec): Promise<void> {
    checkExports(this.#model, config)
    this.#config = config
    this.#answers = new Answers(config, this.#context.log)
    const context = (this.#context = { ...this.#context, config: config.json })
    await explained('threw in initialize', context.log, async () => this.#model.initialize?.(context))
    this.#isServing = true
  }

  async run(calls: readonly InstanceCall[], step: StepRun): Promise<Results> {
    const requests = calls.map((call) => new Request(this.#config, call))
    step.enterModel()
    const results = await asExecution(calls[0]!.request.job, undefined, () =>
      this.#model.executeBatch ? this.#together(requests, calls) : this.#singly(requests, calls),
    )
    step.leaveModel()
    return results
  }

  stream(call: InstanceCall, step: StepRun, send: Send): Promise<Failure | undefined> {
    const request = new Request(this.#config, call)
    step.enterModel()
    return asExecution(call.request.job, call.request, async () => {
      try {
        return await drain(await this.#model.execute!(request, this.#context), call, this.#answers, send)
      } catch (error) {
        return this.#answers.toFailure(error, [call])
      }
    })
  }

  async close(): Promise<void> {
    if (!this.#isServing) return
    this.#isServing = false
    await this.#model.finalize?.()
  }

  async #singly(requests: ModelRequest[], calls: readonly InstanceCall[]): Promise<Results> {
    const results: Results = []
    for (const [at, request] of requests.entries()) {
      if (requests.length > 1) turnTo(at)
      try {
        results.push(this.#answers.toValues(await this.#model.execute!(request, this.#context), calls[at]!))
      } catch (error) {
        results.push(this.#answers.toFailure(error, [calls[at]!]))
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
      return calls.map((call, at) => this.#answers.toValues(answers[at], call))
    } catch (error) {
      const failure = { ...this.#answers.toFailure(error, calls), isOfBatch: true }
      return calls.map(() => failure)
    }
  }
}

function checkExports(model: AnyModel, { decoupled }: ModelSpec): void {
  if (decoupled && model.executeBatch) {
    throw new Error('it is decoupled, so it needs an execute that gives a stream, and cannot have an executeBatch')
  }
  const name = model.executeBatch ? 'executeBatch' : 'execute'
  if (!decoupled && types.isGeneratorFunction(model[name])) {
    throw new Error(`its ${name} is a generator, but ${NOT_DECOUPLED}`)
  }
}

/** Logs the stack, since only the message reaches the coordinator. */
async function explained<T>(what: string, log: ModelContext['log'], task: () => Promise<T>): Promise<T> {
  try {
    return await task()
  } catch (error) {
    log.error(inspect(error))
    throw new Error(`it ${what}: ${messageOf(error)}`, { cause: error })
  }
}
