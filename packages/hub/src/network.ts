// The ONNX file of NAME_model: the model's own if it fits the task, and otherwise an export.
import { dirname, join, posix } from 'node:path'
import { readOnnxHeader, type OnnxHeader } from '@consort/backends'
import type { FileTensor } from '@consort/config'
import { formatShape, type DataType } from '@consort/tensor'
import { findExporter, runExport, type ExportJob } from './export.ts'
import type { ModelFiles } from './files.ts'
import type { ModelFolders } from './folders.ts'
import { hasSafetensors, lacksSafetensors, linkSmallFiles, linkWeights } from './weights.ts'

export interface WantedTensor {
  readonly names: readonly string[]
  readonly types: readonly DataType[]
  /** With the batch axis. The file must leave free each size that is -1 here. */
  readonly shape: readonly number[]
  readonly isOptional?: boolean
}

export interface WantedNetwork {
  readonly inputs: readonly WantedTensor[]
  readonly output: WantedTensor
  /** An optional input without which the model's own file is not trusted. An export has it if transformers uses it. */
  readonly expectedInput?: string | undefined
  readonly job: Omit<ExportJob, 'source' | 'target'>
  /** Why the model's own ONNX file would not be enough. */
  readonly objection?: string | undefined
}

export interface Network {
  readonly inputs: readonly FileTensor[]
  readonly output: FileTensor
  readonly isExported: boolean
}

/** The files of full precision. Those beside them are quantised, or optimised for one kind of machine. */
const ONNX_FILES = ['onnx/model.onnx', 'model.onnx']
const FILE = '1/model.onnx'

export async function writeNetwork(folders: ModelFolders, files: ModelFiles, wanted: WantedNetwork): Promise<Network> {
  const name = ONNX_FILES.find((name) => files.has(name))
  if (!name || wanted.objection) return exportNetwork(folders, files, wanted, wanted.objection ?? 'it has no ONNX file')

  const header = readOnnxHeader(await files.path(name))
  const misfit = header ? (misfitOf(header, wanted) ?? doubtOf(header, wanted)) : "is in ONNX Runtime's own format"
  if (misfit) return exportNetwork(folders, files, wanted, `its ${name} ${misfit}`)
  await folders.copy('model', FILE, await files.path(name))
  for (const file of header!.weightFiles) {
    await folders.copy('model', join(dirname(FILE), file), await files.path(posix.join(dirname(name), file)))
  }
  return describe(header!, wanted, false)
}

async function exportNetwork(folders: ModelFolders, files: ModelFiles, wanted: WantedNetwork, need: string) {
  if (!hasSafetensors(files)) throw new Error(`${need}, and it has ${lacksSafetensors(files)}`)
  if ((await files.json('config.json')).quantization_config) throw new Error(`${need}, and its weights are quantised`)
  // First, so that no weights are downloaded in vain.
  const interpreter = await findExporter(folders.context, need)
  const source = await folders.temporaryFolder()
  await linkSmallFiles(files, source)
  await linkWeights(files, source)
  const path = await folders.pathOf('model', FILE)
  await runExport(interpreter, { ...wanted.job, source, target: dirname(path) }, folders.context)

  const header = readOnnxHeader(path)!
  const misfit = misfitOf(header, wanted)
  if (misfit) throw new Error(`its export to ONNX ${misfit}`)
  return describe(header, wanted, true)
}

const neededInputs = ({ inputs }: OnnxHeader) => inputs.filter(({ presence }) => presence !== 'has default')

function find(tensors: readonly FileTensor[], { names }: WantedTensor): FileTensor | undefined {
  return tensors.find(({ name }) => names.includes(name))
}

function describe(header: OnnxHeader, { output }: WantedNetwork, isExported: boolean): Network {
  return { inputs: neededInputs(header), output: find(header.outputs, output)!, isExported }
}

/** Continues a sentence about the file. */
function misfitOf(header: OnnxHeader, { inputs, output }: WantedNetwork): string | undefined {
  const extra = neededInputs(header).find(({ name }) => !inputs.some(({ names }) => names.includes(name)))
  if (extra) return `needs the input '${extra.name}'`

  for (const wanted of [...inputs, output]) {
    const side = wanted === output ? 'output' : 'input'
    const found = find(wanted === output ? header.outputs : neededInputs(header), wanted)
    if (!found && wanted.isOptional) continue
    if (!found) return `has no ${side} '${wanted.names[0]}'`
    const { name, datatype, shape = wanted.shape } = found
    const fits =
      shape.length === wanted.shape.length && shape.every((size, at) => [-1, wanted.shape[at]].includes(size))
    if (fits && wanted.types.includes(datatype)) continue
    return `has the ${side} '${name}' as ${datatype} ${formatShape(shape)}, not ${wanted.types[0]} ${formatShape(wanted.shape)}`
  }
  return undefined
}

/** Why a file that fits may still not answer as transformers does. An export is run and compared instead. */
function doubtOf(header: OnnxHeader, { expectedInput }: WantedNetwork): string | undefined {
  if (header.hasLowPrecision) return 'is quantised, or in half precision'
  const lacksInput = expectedInput && !neededInputs(header).some(({ name }) => name === expectedInput)
  return lacksInput ? `has no input '${expectedInput}'` : undefined
}
