// Makes a session, on a host's main thread. ONNX Runtime does the slow part on another.
import { open, readFile } from 'node:fs/promises'
import { dirname } from 'node:path'
import type { FileSignature } from '@consort/config'
import { messageOf } from '@consort/tensor'
import koffi from 'koffi'
import type { Api, Pointer } from './api.ts'
import { rewriteModel, type ReadWeights } from './encode.ts'
import type { OnnxEnvironment } from './environment.ts'
import type { OnnxHeader } from './header.ts'
import type { ProviderOptions, SessionSettings } from './options.ts'
import { toSignature, type ValueInfo } from './types.ts'

export interface OnnxSource {
  readonly name: string
  readonly library: string
  readonly cores: number
  readonly gpu: number | undefined
  readonly path: string
  /** Each file of weights, by the name that the graph has for it. */
  readonly weights: readonly (readonly [name: string, path: string])[]
  readonly settings: SessionSettings
  readonly header: OnnxHeader | undefined
}

/** By Triton's numbers for them. */
const GRAPH_LEVELS = new Map([
  [-1, 1],
  [1, 2],
  [2, 0],
])
const [ALL_OPTIMIZATIONS, PARALLEL] = [99, 1]
const [TENSOR_KIND, OPTIONAL_KIND] = [1n, 6n]
const READ_BYTES = 2 ** 28
/** A model's own bytes must stay under protobuf's 2 GiB. Any further weights of its subgraphs are mapped after all. */
const MAX_INLINED_BYTES = 2 ** 30

/** A model that asks for CUDA graphs and cannot have them runs without, with a warning. */
export async function createSession(
  environment: OnnxEnvironment,
  source: OnnxSource,
): Promise<{ session: Pointer; capturesGraphs: boolean }> {
  if (source.gpu !== undefined && source.settings.graphSizes) {
    let obstacle = obstacleToGraphs(source)
    try {
      if (!obstacle) {
        const session = await createWith(environment, source, true)
        obstacle = obstacleInSession(environment.api, session)
        if (!obstacle) return { session, capturesGraphs: true }
        await environment.api.releaseSession(session)
      }
    } catch (error) {
      if (!/graph capture|CUDA graph/i.test(messageOf(error))) throw error
      obstacle = messageOf(error)
    }
    console.warn(`model '${source.name}' runs without CUDA graphs: ${obstacle}`)
  }
  return { session: await createWith(environment, source, false), capturesGraphs: false }
}

function obstacleToGraphs({ header, settings }: OnnxSource): string | undefined {
  if (settings.tensorrt) return 'it uses TensorRT'
  if (!header) return 'its file is not in the ONNX format'
  const text = [...header.inputs, ...header.outputs].find(({ datatype }) => datatype === 'BYTES')
  if (text) return `'${text.name}' holds strings`
  const varying = header.outputs.find(({ name, presence }) => presence || !header.knownShapes.includes(name))
  return varying && `the shape of output '${varying.name}' may depend on the values of its inputs`
}

/**
 * ONNX Runtime refuses graphs only if a tensor crosses between the CPU and the GPU inside the model. What the CPU does
 * with an input or an output is not captured either, so a replay would answer with the values of the captured request.
 */
function obstacleInSession(api: Api, session: Pointer): string | undefined {
  try {
    for (const ports of [api.inputs, api.outputs]) {
      const memories = new BigUint64Array(Number(ports.count(session)))
      ports.memories(session, memories, memories.length)
      const at = memories.findIndex((memory) => koffi.decode(api.nameOfMemory(memory), 'char', -1) !== 'Cuda')
      if (at !== -1) return `ONNX Runtime keeps '${nameOf(api, session, ports, at)}' in host memory`
    }
    return undefined
  } catch (error) {
    return messageOf(error)
  }
}

async function createWith(
  { api, handle }: OnnxEnvironment,
  source: OnnxSource,
  capturesGraphs: boolean,
): Promise<Pointer> {
  const { path, weights, header } = source
  const options = api.createSessionOptions()
  const buffers: Pointer[] = []
  try {
    configure(api, options, source)
    if (source.gpu !== undefined) addProviders(api, options, source, capturesGraphs)
    // ONNX Runtime would map these files, so that writing to one changed the answers. It copies what it is handed.
    const sizes: bigint[] = []
    for (const [, path] of weights) sizes.push(BigInt(await readIntoNewMemory(path, buffers)))
    const names = weights.map(([name]) => name)
    if (names.length > 0)
      api.addWeightFiles(options, names, BigUint64Array.from(buffers), BigUint64Array.from(sizes), names.length)
    if (!header?.needsRewrite) return await api.createSession(handle, path, options)
    const bytes = rewriteModel(await readFile(path), weightReader(names, buffers, sizes))
    api.addSessionEntry(options, 'session.model_external_initializers_file_folder_path', dirname(path))
    return await api.createSessionFromBytes(handle, bytes, bytes.length, options)
  } finally {
    api.releaseSessionOptions(options)
    for (const buffer of buffers) koffi.free(buffer)
  }
}

function weightReader(names: readonly string[], buffers: readonly Pointer[], sizes: readonly bigint[]): ReadWeights {
  let inlinedBytes = 0
  return (name, offset, wanted) => {
    const at = names.indexOf(name)
    const length = wanted ?? Number(sizes[at]) - offset
    if (!(offset >= 0 && length >= 0 && offset + length <= sizes[at]!))
      throw new Error(`its weights run past the end of ${name}`)
    if ((inlinedBytes += length) > MAX_INLINED_BYTES) return undefined
    return length === 0 ? new Uint8Array() : new Uint8Array(koffi.view(buffers[at]! + BigInt(offset), length))
  }
}

function configure(api: Api, options: Pointer, { settings, header, cores, gpu }: OnnxSource): void {
  const { intraOpThreads, interOpThreads, isParallel, usesArena, graphLevel } = settings
  const set = (key: string, isOn: boolean): void => api.addSessionEntry(options, `session.${key}`, isOn ? '1' : '0')
  api.setGraphLevel(options, GRAPH_LEVELS.get(graphLevel) ?? ALL_OPTIMIZATIONS)
  if (intraOpThreads === 0 && !isParallel) api.useGlobalThreads(options)
  else api.setIntraOpThreads(options, intraOpThreads || cores)
  if (isParallel) api.setExecutionMode(options, PARALLEL)
  if (isParallel) api.setInterOpThreads(options, interOpThreads || cores)
  // ONNX Runtime would go by the extension, which a pinned file lacks.
  api.addSessionEntry(options, 'session.load_model_format', header ? 'ONNX' : 'ORT')
  set('intra_op.allow_spinning', false)
  set('inter_op.allow_spinning', false)

  if (!usesArena) api.disableCpuArena(options)
  set('use_env_allocators', usesArena)
  // Weights in the shared arena would keep its regions from being given back.
  set('use_device_allocator_for_initializers', settings.allocatesWeightsApart ?? gpu === undefined)
  // A pattern is kept for every shape that has been seen.
  const hasFixedShapes = header?.inputs.every(({ shape }) => shape && !shape.includes(-1))
  if (!(settings.usesPattern ?? hasFixedShapes)) api.disableMemoryPattern(options)
}

/** In order of priority. What neither can run falls to the CPU. */
function addProviders(api: Api, options: Pointer, { name, gpu, settings }: OnnxSource, capturesGraphs: boolean): void {
  const add = (provider: Api['cuda'], given: ProviderOptions): void => {
    const entries = { ...given, device_id: String(gpu) }
    const handle = provider.create()
    try {
      provider.update(handle, Object.keys(entries), Object.values(entries), Object.keys(entries).length)
      provider.append(options, handle)
    } finally {
      provider.release(handle)
    }
  }
  try {
    if (settings.tensorrt) add(api.tensorrt, settings.tensorrt)
  } catch (error) {
    if (!/libnvinfer|libnvonnxparser/.test(messageOf(error))) throw error
    console.warn(`model '${name}' runs without TensorRT, which is not installed: put TensorRT 10 on LD_LIBRARY_PATH`)
  }
  add(api.cuda, capturesGraphs ? { ...settings.cuda, enable_cuda_graph: '1' } : settings.cuda)
}

/** Gives the file's size. Its memory joins `buffers`: it may be larger than a Buffer can be, and is to be freed at once. */
async function readIntoNewMemory(path: string, buffers: Pointer[]): Promise<number> {
  const file = await open(path)
  try {
    const { size } = await file.stat()
    const buffer = koffi.alloc('uint8', size || 1) as Pointer
    buffers.push(buffer)
    for (let at = 0; at < size;) {
      const view = new Uint8Array(koffi.view(buffer + BigInt(at), Math.min(size - at, READ_BYTES)))
      const { bytesRead } = await file.read(view, 0, view.length, at)
      if (bytesRead === 0) throw new Error(`${path} shrank while it was read`)
      at += bytesRead
    }
    return size
  } finally {
    await file.close()
  }
}

/** Unlike the header's, its shapes include those that ONNX Runtime has inferred. */
export function signatureOf(api: Api, session: Pointer): FileSignature {
  const read = (ports: Api['initializers']): ValueInfo[] =>
    Array.from({ length: Number(ports.count(session)) }, (_, index) =>
      describe(api, nameOf(api, session, ports, index), ports.typeInfo(session, index)),
    )
  const defaults = read(api.initializers).map((value): ValueInfo => ({ ...value, presence: 'has default' }))
  return toSignature([...read(api.inputs), ...defaults], read(api.outputs))
}

function nameOf(api: Api, session: Pointer, ports: Api['initializers'], index: number): string {
  const allocator = api.defaultAllocator()
  const pointer = ports.name(session, index, allocator)
  const name = koffi.decode(pointer, 'char', -1) as string
  api.free(allocator, pointer)
  return name
}

/** Releases `type`. */
function describe(api: Api, name: string, type: Pointer): ValueInfo {
  try {
    const kind = api.kindOfType(type)
    if (kind === OPTIONAL_KIND)
      return { ...describe(api, name, api.containedType(api.asOptionalType(type))), presence: 'optional' }
    if (kind !== TENSOR_KIND) return { name, elementType: undefined, shape: undefined }
    const tensor = api.asTensorType(type)
    const sizes = new BigInt64Array(Number(api.rank(tensor)))
    api.dimensions(tensor, sizes, sizes.length)
    const shape = api.hasShape(tensor) ? Array.from(sizes, (size) => Math.max(Number(size), -1)) : undefined
    return { name, elementType: Number(api.elementType(tensor)), shape }
  } finally {
    api.releaseTypeInfo(type)
  }
}
