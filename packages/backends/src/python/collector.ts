import type { PythonProcess } from './process.ts'
import { readMessage, type FromPython } from './protocol.ts'

type Result = Extract<FromPython, { 0: 'result' }>

/** A process that is running quick jobs is heard from several times in this while. */
const SILENCE_MS = 2

/** Takes results from the shelf of a process that has fallen silent, so that they do not wait for the job after them. */
export class Collector {
  readonly #process: PythonProcess
  readonly #line: readonly { readonly number: number }[]
  readonly #onResult: (result: Result) => void
  /** The process does not know, and will send these too. */
  readonly #taken = new Set<number>()
  #timer: NodeJS.Timeout | undefined
  #hasHeard = false

  /** `line` is the jobs that have no result, in order. `onResult` takes one out of it, or throws. */
  constructor(
    process: PythonProcess,
    line: readonly { readonly number: number }[],
    onResult: (result: Result) => void,
  ) {
    this.#process = process
    this.#line = line
    this.#onResult = onResult
  }

  /** Only a job that has another behind it is ever shelved. */
  watch(): void {
    if (this.#line.length > 1) this.#timer ??= setTimeout(this.#check, SILENCE_MS).unref()
  }

  /** For a result that has come over the channel. */
  hear(result: Result): void {
    this.#hasHeard = true
    if (this.#taken.size === 0 || !this.#taken.delete(result[1])) this.#onResult(result)
  }

  collect(): void {
    try {
      for (let line; this.#line[0] && (line = this.#process.shelf.resultOf(this.#line[0].number));) {
        this.#taken.add(this.#line[0].number)
        this.#onResult(readMessage(String(line)) as Result)
      }
    } catch (error) {
      this.#process.reject(error)
    }
  }

  readonly #check = (): void => {
    if (!this.#hasHeard) this.collect()
    this.#hasHeard = false
    this.#timer = this.#line.length > 1 ? this.#timer!.refresh() : undefined
  }
}
