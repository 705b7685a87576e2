import { OPENAI_ROUTES, type OpenAiRoute, type RouteTensor } from '@consort/protocol'
import { formatShape } from '@consort/tensor'
import { configType } from '../datatype.ts'
import type { ConfigMessage, TensorMessage } from '../message.ts'
import { indexOfTensor, isRoute, routeTensors } from '../openai.ts'
import { quoteAll, type Report } from '../report.ts'
import { didYouMean } from '../suggest.ts'
import { SIDES, type Side } from './tensors.ts'

const INTEGER = /^TYPE_U?INT\d+$/

/** The checks of the `openai` field that need no tensors. */
export function checkOpenAi({ openai, sequence_batching: sequence }: ConfigMessage, report: Report): void {
  if (!openai || !report.places.intact(['openai'])) return
  const { routes, aliases, probabilities } = openai
  const known = quoteAll(OPENAI_ROUTES)
  if (routes.length === 0) report.error(['openai'], `'openai' must list its 'routes', from ${known}`)
  routes.forEach((route, index) => {
    if (isRoute(route)) return
    const hint = didYouMean(route, OPENAI_ROUTES) || `; the routes are ${known}`
    report.error(['openai', 'routes', index], `there is no route '${route}'${hint}`)
  })
  if (aliases.includes('')) report.error(['openai', 'aliases', aliases.indexOf('')], 'an alias cannot be empty')
  if (probabilities && !routes.includes('rerank')) {
    report.warning('no-effect', ['openai', 'probabilities'], `'probabilities' is ignored without the route 'rerank'`)
  }
  if (sequence && !sequence.iterative_sequence) {
    report.error(['openai'], `a stateful model cannot have 'openai', since those requests belong to no sequence`)
  }
}

/** Checks that a model's final tensors fit its routes. */
export function checkRouteTensors(message: ConfigMessage, report: Report): void {
  const routes = [...new Set(message.openai?.routes)]
  if (routes.length === 0 || !routes.every(isRoute)) return
  if (!report.places.intact(['openai'], ['input'], ['output'])) return
  // Each stage would report the mistakes of the one before it again.
  const { errorCount } = report
  for (const side of SIDES) checkMap(message, routes, side, report)
  if (report.errorCount > errorCount) return
  for (const side of SIDES) {
    for (const wanted of routeTensors(routes, side)) checkForm(message, side, wanted, report)
    for (const route of routes) checkPresent(message, route, side, report)
  }
  if (report.errorCount > errorCount) return
  for (const route of routes) checkRequiredInputs(message, route, report)
  if (indexOfTensor(message, 'input', 'sampling_parameters') !== -1) {
    checkFinishReason(message, `the model takes 'max_tokens' in 'sampling_parameters'`, report)
  }
}

/** A route says `stop` for a model with no `finish_reason`, which is true only if nothing cuts its answers off. */
export function checkFinishReason(message: ConfigMessage, cause: string, report: Report): void {
  const route = message.openai?.routes.find((route) => route === 'chat' || route === 'completions')
  if (!route || indexOfTensor(message, 'output', 'finish_reason') !== -1) return
  const text = `the route '${route}' needs the output 'finish_reason' of TYPE_STRING to tell an answer that was cut off`
  report.error(['openai'], `${text}, since ${cause}`)
}

function checkMap(message: ConfigMessage, routes: readonly OpenAiRoute[], side: Side, report: Report): void {
  const field = `${side}_map` as const
  const own = message[side].map(({ name }) => name)
  const known = routeTensors(routes, side).map(({ name }) => name)
  const entries = Object.entries(message.openai![field])
  for (const [key, value] of entries) {
    const fail = (text: string) => report.error(['openai', field, key], `in 'openai', ${text}`)
    const [first] = entries.find((entry) => entry[1] === value)!
    if (!own.includes(key)) {
      const swapped = `; the key is the model's tensor, so swap it with the value`
      fail(`the model has no ${side} '${key}'${own.includes(value) ? swapped : didYouMean(key, own)}`)
    } else if (!known.includes(value)) {
      fail(`the routes have no ${side} '${value}'${didYouMean(value, known) || `, but only ${quoteAll(known)}`}`)
    } else if (first !== key) {
      fail(`both '${first}' and '${key}' are mapped to '${value}'`)
    }
  }
}

function checkForm(message: ConfigMessage, side: Side, wanted: RouteTensor, report: Report): void {
  const index = indexOfTensor(message, side, wanted.name)
  const tensor: TensorMessage | undefined = message[side][index]
  if (!tensor) return
  const { name, data_type: type } = tensor
  const fail = (field: string, text: string) => {
    const subject = `${side} '${name}'${name === wanted.name ? '' : `, which stands for '${wanted.name}',`}`
    const path = report.places.has([side, index]) ? [side, index, field] : ['openai']
    report.error(path, `for the 'openai' routes, ${subject} must have ${text}`, { tensor: name })
  }
  const wantedType = configType(wanted.datatype)
  if (INTEGER.test(wantedType) ? !INTEGER.test(type) : type !== wantedType) {
    fail('data_type', `${INTEGER.test(wantedType) ? 'an integer type' : wantedType}, but has ${type}`)
  }
  const dims = tensor.dims.map(Number)
  if (wanted.name === 'embedding') {
    // A model that does not batch may have an axis of its own for the one text that it is given.
    const isRowAxis = (size: number, axis: number) =>
      size === 1 || (size === -1 && axis === 0 && !message.max_batch_size)
    if (dims.length > 0 && dims.slice(0, -1).every(isRowAxis)) return
    fail('dims', `one vector for each text, but its 'dims' are ${formatShape(dims)}; add a 'pool' step`)
  } else if (!dims.every((size) => size === 1 || size === -1)) {
    fail('dims', `one element in a row, as with 'dims' [1], but has ${formatShape(dims)}`)
  }
}

function checkPresent(message: ConfigMessage, route: OpenAiRoute, side: Side, report: Report): void {
  const tensors = routeTensors([route], side)
  const prompt = side === 'input' ? promptOf(message, route) : undefined
  const taken = tensors.map(({ name }) => indexOfTensor(message, side, name))
  const others: TensorMessage[] = message[side].filter((_, index) => !taken.includes(index))
  tensors.forEach(({ name, datatype, optional }, at) => {
    if (taken[at] !== -1 || (optional && name !== prompt)) return
    const type = configType(datatype)
    const candidate = others.find(({ data_type }) => data_type === type)
    if (candidate) others.splice(others.indexOf(candidate), 1)
    const fix = candidate
      ? `if that is '${candidate.name}', add ${side}_map { key: "${candidate.name}" value: "${name}" } to 'openai'`
      : `give the model one, or put it in an ensemble that has one`
    const names = route === 'chat' && name === prompt ? `'messages' or 'text_input'` : `'${name}'`
    report.error(['openai'], `the route '${route}' needs the ${side} ${names} of ${type}; ${fix}`)
  })
}

function checkRequiredInputs(message: ConfigMessage, route: OpenAiRoute, report: Report): void {
  const prompt = promptOf(message, route)
  const unsent = ['prompt_name', 'messages', 'text_input'].filter((name) => name !== prompt)
  const sent = routeTensors([route], 'input').filter(({ name }) => !unsent.includes(name))
  const indices = sent.map(({ name }) => indexOfTensor(message, 'input', name))
  message.input.forEach(({ name, optional }, index) => {
    if (optional || indices.includes(index)) return
    const text = `the route '${route}' does not always send input '${name}'; give that input 'optional: true'`
    report.error(report.places.has(['input', index]) ? ['input', index] : ['openai'], text, { tensor: name })
  })
}

/** The input that carries a generating route's prompt. */
function promptOf(message: ConfigMessage, route: OpenAiRoute): 'messages' | 'text_input' | undefined {
  if (route === 'completions') return 'text_input'
  if (route !== 'chat') return undefined
  const has = (name: string) => indexOfTensor(message, 'input', name) !== -1
  return has('text_input') && !has('messages') ? 'text_input' : 'messages'
}
