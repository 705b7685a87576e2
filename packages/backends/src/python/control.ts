import { toFailure } from '@consort/tensor'
import type { ControlRequest, Environment, Script } from '../pool/runner.ts'
import type { FromPython, ToPython } from './protocol.ts'

type Message = Extract<FromPython, { 0: 'control' | 'file' }>

/** One Python process's calls to load and unload models, and its questions about their readiness. */
export class PythonControl {
  readonly #environment: Environment
  readonly #send: (message: ToPython) => void
  /** By call, and then by path. */
  readonly #files = new Map<number, Map<string, Buffer[]>>()

  constructor(environment: Environment, send: (message: ToPython) => void) {
    this.#environment = environment
    this.#send = send
  }

  receive(message: Message, script: Script): void {
    if (message[0] === 'control') return void this.#answer(message[1], message[2], script)
    const [, call, path, base64] = message
    const files = this.#files.get(call) ?? new Map<string, Buffer[]>()
    const piece = Buffer.from(base64, 'base64')
    this.#files.set(call, files.set(path, [...(files.get(path) ?? []), piece]))
  }

  async #answer(call: number, request: ControlRequest, script: Script): Promise<void> {
    const pieces = [...(this.#files.get(call) ?? [])]
    this.#files.delete(call)
    try {
      const files = Object.fromEntries(pieces.map(([path, parts]) => [path, Buffer.concat(parts)]))
      const whole = request.action === 'load' ? { ...request, files } : request
      this.#send(['controlled', call, await this.#environment.control(whole, script)])
    } catch (error) {
      this.#send(['controlled', call, toFailure(error)])
    }
  }
}
