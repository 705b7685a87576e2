import { formatMetrics } from '@consort/protocol'

/** From `name{labels}` to the value, for each line of the text. */
export function parseSamples(text) {
  const lines = text.split('\n').filter((line) => line && !line.startsWith('#'))
  return Object.fromEntries(
    lines.map((line) => /^(.*) (\S+)$/.exec(line)).map(([, key, value]) => [key, +value.replace('Inf', 'Infinity')]),
  )
}

export const scrape = (runtime) => parseSamples(formatMetrics(runtime.metrics()))

/** The key of a series of version 1. `more` are labels that sort between `model` and `version`. */
export const of = (name, model, more = '') => `${name}{model="${model}",${more && `${more},`}version="1"}`
