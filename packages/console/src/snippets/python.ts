import type { DataType } from '@consort/tensor'
import { sequenceLiteral, type Call, type Input } from '../request/call.ts'
import { quote } from '../tensor/json.ts'
import { literalsOf, savedName } from './content.ts'

/** tritonclient takes these as arguments, and refuses them among the parameters. */
const ARGUMENTS = ['priority', 'timeout']

const KEY = 'headers={"authorization": "Bearer " + os.environ["CONSORT_API_KEY"]}'

const WORDS: Record<string, string> = {
  true: 'True',
  false: 'False',
  NaN: 'np.nan',
  Infinity: 'np.inf',
  '-Infinity': '-np.inf',
}

function dtypeOf(datatype: DataType): string {
  if (datatype === 'BYTES') return 'object'
  if (datatype === 'BF16') return 'ml_dtypes.bfloat16'
  return datatype === 'BOOL' ? 'bool' : `np.${datatype.replace('FP', 'float').toLowerCase()}`
}

function arrayOf(call: Call, input: Input): string {
  const dtype = dtypeOf(input.datatype)
  const file = input.fileName ?? savedName(call, input)
  if (file === undefined)
    return `np.array([${literalsOf(input)
      .map((word) => WORDS[word] ?? word)
      .join(', ')}], dtype=${dtype})`
  if (input.datatype !== 'BYTES') return `np.fromfile(${quote(file)}, dtype=${dtype})`
  const content = `open(${quote(file)}, "rb").read()`
  return input.fileName === undefined ? `deserialize_bytes_tensor(${content})` : `np.array([${content}], dtype=object)`
}

function argumentsOf({ model, outputs, sequence, parameters }: Call): string[] {
  const list = [quote(model.name), 'inputs']
  if (model.version) list.push(`model_version=${quote(model.version)}`)
  if (outputs.length > 0)
    list.push(`outputs=[triton.InferRequestedOutput(name) for name in [${outputs.map(quote).join(', ')}]]`)
  if (sequence) {
    list.push(`sequence_id=${sequenceLiteral(sequence)}`)
    list.push(`sequence_start=${WORDS[String(sequence.start)]}`, `sequence_end=${WORDS[String(sequence.end)]}`)
  }
  const entries: string[] = []
  for (const [name, literal] of parameters) {
    if (ARGUMENTS.includes(name)) list.push(`${name}=${literal}`)
    else entries.push(`${quote(name)}: ${WORDS[literal] ?? literal}`)
  }
  return entries.length > 0 ? [...list, `parameters={${entries.join(', ')}}`] : list
}

function callOf(name: string, list: string[]): string {
  const line = `${name}(${list.join(', ')})`
  return line.length <= 80 ? line : `${name}(\n${list.map((argument) => `    ${argument},\n`).join('')})`
}

function overHttp(call: Call, server: URL, hasKey: boolean): string[] {
  const address = quote(server.host + server.pathname.replace(/\/$/, ''))
  return [
    `client = triton.InferenceServerClient(${address}${server.protocol === 'https:' ? ', ssl=True' : ''})`,
    callOf('result = client.infer', [...argumentsOf(call), ...(hasKey ? [KEY] : [])]),
    'for output in result.get_response()["outputs"]:',
    '    print(output["name"], result.as_numpy(output["name"]))',
  ]
}

/** tritonclient streams only over gRPC. */
function overGrpc(call: Call, server: URL, port: number | undefined, hasKey: boolean): string[] {
  const note = port ? '' : '  # gRPC is off: start the server with --grpc-port 8001.'
  return [
    'def show(result, error):',
    '    if error:',
    '        return print(error)',
    '    for output in result.get_response().outputs:',
    '        print(output.name, result.as_numpy(output.name))',
    '',
    `client = triton.InferenceServerClient(${quote(`${server.hostname}:${port ?? 8001}`)}${server.protocol === 'https:' ? ', ssl=True' : ''})${note}`,
    callOf('client.start_stream', ['show', ...(hasKey ? [KEY] : [])]),
    callOf('client.async_stream_infer', argumentsOf(call)),
    'client.stop_stream()  # Waits for the last item.',
  ]
}

export function writePython(call: Call, server: URL, grpcPort: number | undefined, hasKey = false): string {
  const { inputs, streams } = call
  const readsStrings = inputs.some((input) => input.datatype === 'BYTES' && savedName(call, input))
  return [
    ...(hasKey ? ['import os'] : []),
    ...(inputs.some(({ datatype }) => datatype === 'BF16') ? ['import ml_dtypes'] : []),
    'import numpy as np',
    `import tritonclient.${streams ? 'grpc' : 'http'} as triton`,
    ...(readsStrings ? ['from tritonclient.utils import deserialize_bytes_tensor'] : []),
    '',
    'def tensor(name, datatype, shape, data):',
    '    made = triton.InferInput(name, shape, datatype)',
    '    return made.set_data_from_numpy(data.reshape(shape))',
    '',
    'inputs = [',
    ...inputs.map(
      (input) =>
        `    tensor(${quote(input.name)}, "${input.datatype}", [${input.shape.join(', ')}], ${arrayOf(call, input)}),`,
    ),
    ']',
    '',
    ...(streams ? overGrpc(call, server, grpcPort, hasKey) : overHttp(call, server, hasKey)),
  ].join('\n')
}
