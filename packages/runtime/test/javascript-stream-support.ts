// Decoupled JavaScript models, and a reader that gives credit only when its test says so.
import { toInferRequest, toInferResult } from '@consort/protocol'
import { parameters } from './python-support.ts'
import { javascript, row, serve, until, values } from './support.ts'

export const DECOUPLED = 'model_transaction_policy { decoupled: true }'
export const overlapping = (count) => parameters({ max_concurrent_executions: count })

/** What a model's source may use: `x(request)` is its input, `y(value)` an answer, and `aborted(signal)` a promise. */
const PRELUDE = `
  const x = ({ inputs }) => inputs.X.data[0]
  const y = (value) => ({ Y: { shape: [1, 1], data: [value] } })
  const aborted = (signal) => new Promise((resolve) => signal.aborted ? resolve() : signal.addEventListener('abort', resolve))
`

export const ordinary = (source, spec = {}) => javascript(PRELUDE + source, spec)
export const decoupled = (source, { extra = '', ...spec } = {}) =>
  ordinary(source, { ...spec, extra: `${DECOUPLED}\n${extra}` })

export const WINDOW = 64
export const BATCH_OF_TWO = 'dynamic_batching { preferred_batch_size: 2 max_queue_delay_microseconds: 60000000 }'

/** Counts for ever and never awaits. Asked with -1, it tells how far it has got. */
export const ENDLESS = `let made = 0
  export async function* execute(request) {
    if (x(request) === -1) return y(made)
    if (x(request) === -2) process.exit(7)
    try {
      for (made = 0; ; ) yield y(++made)
    } finally {
      console.log('closed ' + x(request))
    }
  }`

export async function serveStreams(t, models, options = {}) {
  const server = await serve(t, models, options)

  /** `seen` has each response's first Y, `final` for the flag, and then any failure. `take` releases held responses. */
  function open(name, x, { hold = false } = {}) {
    const seen = []
    const held = []
    const request = toInferRequest({ X: row(x) }, {}, () => 'FP32')
    let running
    const ended = new Promise((resolve) => {
      running = server.runtime.model(name).infer(request, {
        onResponse(response, final) {
          const y = response.flagsOnly ? [] : [values(toInferResult(response))[0]]
          seen.push(final ? [...y, 'final'].join(' ') : y[0])
          if (hold) held.push(response)
          else response.release()
          if (final) resolve(seen)
        },
        onFailure: ({ code, message }) => (seen.push(`${code} ${message}`), resolve(seen)),
      })
    })
    const take = (count = Infinity) => held.splice(0, count).forEach((response) => response.release())
    return {
      seen,
      ended,
      take,
      has: (count) => until(() => seen.length >= count, `${count} responses`),
      cancel: () => (running.cancel(), take()),
    }
  }

  const count = (message) => server.log.filter((line) => line.message === message).length
  return {
    ...server,
    open,
    all: (name, x) => open(name, x).ended,
    logged: (message, times = 1) => until(() => count(message) >= times, `'${message}' in the log`),
    errors: () => server.log.filter(({ level }) => level === 'error').map(({ message }) => message),
  }
}
