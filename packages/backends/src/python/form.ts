// A model's code can write anything to the channel. What is used only later, where an error would end the server or fail
// somebody else, is checked as it arrives. Jobs and tensors are checked where they are looked up.
import { isParameterValue, isRecord } from '@consort/protocol'
import type { FromPython, MetricQuestion, WireResponse } from './protocol.ts'

const METRIC_NAME = /^[a-zA-Z_:][\w:]*$/
const LABEL_NAME = /^[a-zA-Z_]\w*$/
const METRIC_KINDS = ['counter', 'gauge', 'histogram']

const isText = (value: unknown): boolean => typeof value === 'string'
const isNumber = (value: unknown): boolean => typeof value === 'number'
const isWhole = (value: unknown): boolean => typeof value === 'bigint' || Number.isInteger(value)
const isNumbers = (list: unknown): boolean => list === null || (Array.isArray(list) && list.every(isNumber))
const isName = (pattern: RegExp, name: string): boolean => isText(name) && pattern.test(name)

/** Gives the message back, or throws. */
export function checkForm(message: FromPython): FromPython {
  if (isWellFormed(message)) return message
  throw new Error(`its '${message[0]}' is malformed`)
}

function isWellFormed(message: FromPython): boolean {
  switch (message[0]) {
    case 'result':
      return message[2].length === 3 && message[2].every(Number.isFinite) && message[3].every(hasSoundParameters)
    case 'send':
      return hasSoundParameters(message[3])
    case 'infer': {
      const { 1: call, 3: model, 4: version, 5: request } = message
      const { id = '', timeout = 0, correlation_id: sequence = 0, member = 0 } = request
      const hasSoundOptions = isText(id) && isWhole(timeout) && timeout >= 0 && (isText(sequence) || isWhole(sequence))
      const hasSoundTarget = isText(model) && isWhole(version) && Number.isInteger(member)
      return Number.isInteger(call) && hasSoundTarget && hasSoundOptions && hasSoundParameters(request)
    }
    case 'control': {
      const { action, model } = message[2]
      return Number.isInteger(message[1]) && isText(model) && ['load', 'unload', 'ready'].includes(action)
    }
    case 'metric':
      return isSoundQuestion(message[2])
    case 'metrics':
      return message[1].every(({ 2: amount, 3: counts }) => isNumber(amount) && isNumbers(counts))
    default:
      return true
  }
}

function hasSoundParameters(owner: object | null): boolean {
  const parameters = (owner as WireResponse | null)?.parameters
  return parameters === undefined || (isRecord(parameters) && Object.values(parameters).every(isParameterValue))
}

/** One bad name or value would spoil the metrics of every model. */
function isSoundQuestion(question: MetricQuestion): boolean {
  if (question[0] === 'value') return true
  if (question[0] === 'family') {
    const { name, help, kind } = question[2]
    return isName(METRIC_NAME, name) && isText(help) && METRIC_KINDS.includes(kind)
  }
  const { labels, buckets } = question[3]
  return isNumbers(buckets) && labels.every(({ 0: name, 1: value }) => isName(LABEL_NAME, name) && isText(value))
}
