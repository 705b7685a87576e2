import { JSON_LENGTH_HEADER } from '../api.ts'
import { pathOf, writeJson, type Call, type Input } from '../request/call.ts'
import { isHalf, utf8, type Bytes } from '../tensor/elements.ts'
import { literalsOf, savedName } from './content.ts'

const shellQuote = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`
const print = (bytes: Bytes): string =>
  `printf '${Array.from(bytes, (byte) => `\\${byte.toString(8).padStart(3, '0')}`).join('')}'`

/** The commands that write an input as binary data, or nothing if it can be in the JSON. */
function binaryOf(call: Call, input: Input): string | undefined {
  const file = input.fileName ?? savedName(call, input)
  if (file === undefined) return isHalf(input.datatype) ? print(input.bytes) : undefined
  const length =
    input.datatype === 'BYTES' && input.fileName !== undefined ? `${print(input.bytes.subarray(0, 4))}; ` : ''
  return `${length}cat ${shellQuote(`./${file}`)}`
}

/** For any POSIX shell. */
export function writeCurl(call: Call, server: URL, binaryOutputs: boolean, hasKey = false): string {
  const json = writeJson(call, {
    binaryOutputs,
    dataOf: (input) => (binaryOf(call, input) ? undefined : literalsOf(input)),
  })
  const flags = call.streams ? ' -N' : binaryOutputs ? ' -o response.bin' : ''
  const key = hasKey ? ' \\\n  -H "Authorization: Bearer $CONSORT_API_KEY"' : ''
  const curl = `curl${flags} ${shellQuote(server.origin + server.pathname + pathOf(call))}${key}`
  const binary = call.inputs.flatMap((input) => binaryOf(call, input) ?? [])
  if (binary.length === 0) return `${curl} \\\n  -d ${shellQuote(json)}`
  return [
    `{ printf %s ${shellQuote(json)}`,
    ...binary.map((command) => `  ${command}`),
    `} | ${curl} \\`,
    `  -H '${JSON_LENGTH_HEADER}: ${utf8(json).length}' --data-binary @-`,
  ].join('\n')
}
