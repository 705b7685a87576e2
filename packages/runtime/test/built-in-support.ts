// Configs of built-in steps, and tensors for them.
import { execFileSync } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { PYTHON } from '../../../scripts/python.ts'

/** `more` is further text for the config. */
export function builtIn(backend, parameters = {}, more = '', files = {}) {
  const lines = Object.entries(parameters).map(
    ([key, value]) => `parameters { key: "${key}" value { string_value: "${value}" } }`,
  )
  return { config: [`backend: "${backend}"`, ...lines, more].join('\n'), files }
}

export const column = (elements) => ({ shape: [elements.length, 1], data: elements })
export const matrix = (rows) => ({ shape: [rows.length, rows[0].length], data: rows.flat() })
export const texts = ({ data }) => data.map((bytes) => Buffer.from(bytes).toString())
export const numbers = ({ data }) => Array.from(data, Number)

export function near(t, actual, expected, tolerance, title) {
  const worst = expected.reduce((worst, value, index) => Math.max(worst, Math.abs(value - actual[index])), 0)
  t.ok(actual.length === expected.length && worst <= tolerance, title, { worst, tolerance, length: actual.length })
}

/** The errors that a runtime has logged for a model. */
export function errorsOf(log, name) {
  const own = log.filter(({ level, model }) => level === 'error' && model === name)
  return own.map(({ message }) => message).join('\n')
}

export function reference(task, job) {
  const script = fileURLToPath(new URL('built_in_reference.py', import.meta.url))
  return JSON.parse(execFileSync(PYTHON, [script, task], { input: JSON.stringify(job), maxBuffer: 2 ** 26 }))
}
