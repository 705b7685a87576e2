/** @import { ModelOutputs, ModelRequest } from 'consort' */

/**
 * @param {ModelRequest<{ names: 'BYTES', probabilities: 'FP32' }>} request
 * @returns {ModelOutputs}
 */
export function execute({ inputs: { names, probabilities } }) {
  const [rows = 0, count = 0] = names.shape
  if (probabilities.shape[1] !== count) {
    const message = `there are ${count} names, but ${probabilities.shape[1]} probabilities`
    throw Object.assign(new Error(message), { code: 'INVALID_ARG' })
  }
  const lines = names.data.map((name, index) => {
    const percent = 100 * Number(probabilities.data[index])
    return `${percent.toFixed(1).padStart(5)}% ${new TextDecoder().decode(name)}\n`
  })
  // In a binary response the text follows a JSON header and a length. A line break first lets `tail` drop both.
  const texts = Array.from({ length: rows }, (_, row) => `\n${lines.slice(row * count, (row + 1) * count).join('')}`)
  return { text: { shape: [rows, 1], data: texts } }
}
