// Writes a request's responses to standard output as they come.
import { once } from 'node:events'
import { EXPLAIN, OUTSIDE_SEQUENCE, stringifyJson } from '@consort/protocol'
import type { Explanation, InferOptions, InferResult } from '@consort/protocol'
import { ConsortError } from '@consort/tensor'
import type { InferFlags } from '../commands/infer.ts'
import { paintFor, printable } from '../terminal.ts'
import { bestClasses } from './classes.ts'
import { formatJson, jsonLine } from './json.ts'
import { formatClasses, formatItem, formatTensor } from './readable.ts'
import { saveOutputs } from './save.ts'
import { formatExplanation } from './waterfall.ts'

export function warn(message: string): void {
  console.error(`${paintFor(process.stderr).yellow('warning:')} ${printable(message)}`)
}

export class Printer {
  isExplained = false
  readonly #flags: InferFlags
  readonly #options: InferOptions
  readonly #isStream: boolean
  readonly #paint = paintFor(process.stdout)
  #items = 0

  constructor(flags: InferFlags, options: InferOptions, isStream: boolean) {
    this.#flags = flags
    this.#options = options
    this.#isStream = isStream
  }

  /** Resolves when there is room for more, so a slow reader pauses the model. */
  async print(result: InferResult): Promise<void> {
    const { topK, save, json } = this.#flags
    const { [EXPLAIN]: explain, ...others } = result.parameters
    const explanation = this.#readExplanation(explain)
    const parameters = explanation ? others : result.parameters
    const outputs = { ...result.outputs }
    if (topK !== undefined) for (const name in outputs) outputs[name] = bestClasses(outputs[name]!, topK)
    if (save !== undefined) await saveOutputs(save, outputs, this.#isStream ? this.#items++ : undefined, warn)
    if (json) return this.#write(formatJson({ ...result, parameters, outputs }, explanation))

    const paint = this.#paint
    const blocks = this.#isStream
      ? [formatItem(outputs, paint)]
      : Object.entries(outputs).map(([name, tensor]) => {
          const isClasses = tensor !== result.outputs[name] || Object.hasOwn(this.#options.classification ?? {}, name)
          return isClasses && tensor.datatype === 'BYTES'
            ? formatClasses(name, tensor, paint)
            : formatTensor(name, tensor, paint)
        })
    for (const [name, value] of Object.entries(parameters)) {
      if (!Object.hasOwn(OUTSIDE_SEQUENCE, name)) blocks.push(paint.dim(printable(`${name} = ${stringifyJson(value)}`)))
    }
    if (explanation) blocks.push(`\n${formatExplanation(explanation, paint)}`)
    await this.#write(blocks.filter((block) => block !== '').join('\n'))
  }

  /** A request that failed may still say how far it got. */
  async printFailure(error: unknown): Promise<void> {
    if (!(error instanceof ConsortError)) return
    const explain = this.#readExplanation(error.explain)
    if (!explain) return
    await this.#write(
      this.#flags.json ? jsonLine({ error: error.message, explain }) : formatExplanation(explain, this.#paint),
    )
  }

  /** On another server, a model may echo the parameter or have one of that name. */
  #readExplanation(text: unknown): Explanation | undefined {
    if (this.#options.parameters?.[EXPLAIN] !== true || !String(text).includes('"omitted_calls"')) return undefined
    this.isExplained = true
    return JSON.parse(String(text)) as Explanation
  }

  async #write(text: string): Promise<void> {
    if (text === '' || process.stdout.write(`${text}\n`)) return
    await once(process.stdout, 'drain', { signal: this.#options.signal })
  }
}
