// The soak's clients: those that wait for their answers, and those that vanish.
import { once, setMaxListeners } from 'node:events'
import { connect } from 'node:net'
import { setTimeout } from 'node:timers/promises'
import { elementCount } from '../../scripts/onnx/tensor.ts'
import { inferRequest, openSession, openStream, requestFrame } from '../grpc.ts'
import type { Server } from '../servers.ts'
import type { Dice } from './dice.ts'
import { HUGE, LARGE, OVERLOADED, PIPELINES, SEQUENCES, SLOW, STREAMS, type Ints, type Pipeline } from './pipelines.ts'
import type { Referee, Visit } from './referee.ts'
import { SLOW_MS } from './steps.ts'
import { WIRE_NAMES, type WireName, type Wires } from './wires.ts'

export interface Scene {
  readonly server: Server
  readonly wires: Wires
  readonly referee: Referee
  readonly dice: Dice
}

/** Something that must happen in a soak. It says whether it did: a client may be answered before it can vanish. */
export interface Act {
  readonly name: string
  run(scene: Scene, signal: AbortSignal): Promise<boolean>
}

/** When a client goes. */
interface Leaving {
  readonly afterMs?: number
  readonly afterAnswers?: number
}

const OVERLOAD_REQUESTS = 200
const PATIENCE_MS = 2000
const LONG_STREAM: Pipeline['width'] = [100, 300]
/** Small enough for a sequence's total to fit 31 bits. */
const VALUE_MASK = 2 ** 27 - 1
let lastSerial = 0

const overEachWire = (pipeline: Pipeline): Act[] =>
  WIRE_NAMES.map((wire) => ({
    name: `${pipeline.name} over ${wire}`,
    run: async (scene, signal) => (await visit(scene, wire, pipeline, signal)) === 'whole',
  }))

export const REQUESTS: readonly Act[] = PIPELINES.flatMap(overEachWire)
export const HUGE_REQUESTS: readonly Act[] = overEachWire(HUGE)

/** Clients that give up offer one model four times what it serves. No other pipeline may notice. */
export const OVERLOAD: Act = {
  name: 'a model is overloaded',
  async run(scene, signal) {
    setMaxListeners(OVERLOAD_REQUESTS, signal)
    const visits = []
    for (let sent = 0; sent < OVERLOAD_REQUESTS; sent++, await setTimeout(SLOW_MS / 4)) {
      const wire = scene.dice.pick(['HTTP', 'gRPC'] as const)
      visits.push(visit(scene, wire, OVERLOADED, signal, { afterMs: PATIENCE_MS }).catch((error: Error) => ({ error })))
    }
    const endings = await Promise.all(visits)
    for (const ending of endings) if (typeof ending === 'object' && 'error' in ending) throw ending.error
    return endings.includes('whole') && endings.some((ending) => ending !== 'whole')
  },
}

export const VANISHINGS: readonly Act[] = (['HTTP', 'gRPC'] as const).flatMap((wire) => {
  const leave = (when: string, choose: (dice: Dice) => [Pipeline, Leaving]): Act => ({
    name: `a client of ${wire} vanishes ${when}`,
    async run(scene, signal) {
      const [pipeline, leaving] = choose(scene.dice)
      return (await visit(scene, wire, pipeline, signal, leaving)) === 'left'
    },
  })
  return [
    { name: `a client of ${wire} vanishes mid-body`, run: wire === 'HTTP' ? dropHttpBody : dropGrpcBody },
    leave('mid-wait', (dice) => [SLOW, { afterMs: dice.between(1, SLOW_MS) }]),
    leave('at any moment', (dice) => [dice.pick(PIPELINES), { afterMs: dice.between(1, 5) }]),
    leave('mid-stream', (dice) => [
      { ...dice.pick(STREAMS), width: LONG_STREAM },
      { afterAnswers: dice.between(1, 9) },
    ]),
    leave('mid-sequence', (dice) => [dice.pick(SEQUENCES), { afterAnswers: 1 }]),
  ]
})

/** No two inputs begin with the same number, since multiplying by an odd one only reorders the serials. */
function inputFor({ rows, width, depth }: Pipeline, dice: Dice): Ints {
  const shape = [dice.between(...rows), dice.between(...width), ...(depth ? [depth] : [])]
  const first = Math.imul(++lastSerial, 0x9e3779b1)
  const data = new Int32Array(elementCount(shape)).map((_, at) => (first + 7919 * at) & VALUE_MASK)
  return { datatype: 'INT32', shape, data }
}

async function visit(
  { wires, referee, dice }: Scene,
  wire: WireName,
  pipeline: Pipeline,
  overdue: AbortSignal,
  { afterMs, afterAnswers }: Leaving = {},
): Promise<Visit['ending']> {
  const isSequence = pipeline.kind === 'sequence'
  const inputs = Array.from({ length: isSequence ? dice.between(2, 6) : 1 }, () => inputFor(pipeline, dice))
  const id = lastSerial
  const answers: Ints[] = []
  const leaver = new AbortController()
  const { signal } = leaver
  overdue.addEventListener('abort', () => leaver.abort())
  if (afterMs) void setTimeout(afterMs).then(() => leaver.abort())
  const receive = (answer: Ints) => void (answers.push(answer) === afterAnswers && leaver.abort())

  const fromMs = performance.now()
  let lastSentMs: number | undefined
  let ending: Visit['ending'] = 'whole'
  try {
    for (const [at, X] of inputs.entries()) {
      signal.throwIfAborted()
      const sentMs = performance.now()
      const sequence = isSequence ? { id, start: at === 0, end: at === inputs.length - 1 } : undefined
      await wires.send(wire, pipeline, X, { signal, sequence, receive })
      lastSentMs = sentMs
    }
  } catch (error) {
    ending = signal.aborted ? 'left' : (error as Error)
  }
  referee.judge({ pipeline, inputs, answers, fromMs, untilMs: performance.now(), lastSentMs, ending })
  return ending
}

async function dropHttpBody({ server, dice }: Scene): Promise<boolean> {
  const { shape, data } = inputFor(LARGE, dice)
  const parameters = { binary_data_size: data.byteLength }
  const json = JSON.stringify({ inputs: [{ name: 'X', datatype: 'INT32', shape, parameters }] })
  const { host, hostname, port } = new URL(server.url)
  const socket = connect(Number(port), hostname)
  await once(socket, 'connect')
  socket.on('error', () => {})
  const lengths = `content-length: ${json.length + data.byteLength}\r\ninference-header-content-length: ${json.length}`
  socket.write(`POST /v2/models/${LARGE.name}/infer HTTP/1.1\r\nhost: ${host}\r\n${lengths}\r\n\r\n${json}`)
  await new Promise((sent) => socket.write(Buffer.from(data.buffer, 0, dice.between(1, data.byteLength - 1)), sent))
  await setTimeout(dice.between(1, 10))
  socket[dice.pick(['destroy', 'resetAndDestroy'] as const)]()
  return true
}

async function dropGrpcBody({ server, dice }: Scene): Promise<boolean> {
  const method = dice.pick(['ModelInfer', 'ModelStreamInfer'] as const)
  const frame = requestFrame(method, inferRequest(LARGE.name, { X: inputFor(LARGE, dice) }))
  const session = openSession(server.grpcAddress)
  const stream = openStream(session, method)
  await new Promise((sent) => stream.write(frame.subarray(0, dice.between(1, frame.length - 1)), sent))
  await setTimeout(dice.between(1, 10))
  session.destroy()
  return true
}
