/** @import { ModelContext, ModelOutputs, ModelRequest } from 'consort' */
import { readFileSync } from 'node:fs'
import { join } from 'node:path'

/** @type {string[]} */
let labels
/** @type {number} */
let count

/** @param {ModelContext} context */
export function initialize({ directory, parameters }) {
  labels = readFileSync(join(directory, 'labels.txt'), 'utf8').trimEnd().split('\n')
  count = Number(parameters.count)
}

/**
 * @param {ModelRequest<{ probabilities: 'FP32' }>} request
 * @returns {ModelOutputs}
 */
export function execute({ inputs }) {
  const { data } = inputs.probabilities
  const texts = []
  for (let start = 0; start < data.length; start += labels.length) {
    texts.push(describe(data.subarray(start, start + labels.length)))
  }
  return { labels: { shape: [texts.length, 1], data: texts } }
}

/** @param {Float32Array} probabilities */
function describe(probabilities) {
  const lines = Array.from(probabilities, (probability, index) => ({ probability, label: labels[index] }))
    .sort((a, b) => b.probability - a.probability)
    .slice(0, count)
    .map(({ probability, label }) => `${(100 * probability).toFixed(1).padStart(5)}% ${label}\n`)
  // In a binary response the text follows a JSON header and a length. A line break first lets `tail` drop both.
  return `\n${lines.join('')}`
}
