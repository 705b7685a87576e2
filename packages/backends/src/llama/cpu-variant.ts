// llama.cpp ships its CPU code built for several instruction sets, and takes the widest that the machine has. Its Q8_0
// kernel uses 256 bits in every build, and on AMD's Zen 5 the AVX-512 build of it is a fifth slower than the AVX-VNNI one.
import { cpus } from 'node:os'
import { join } from 'node:path'
import koffi from 'koffi'
import type { Library } from './library.ts'
import type { LlamaEngine } from './location.ts'

/** GGUF's `general.file_type`. */
const MOSTLY_Q8_0 = 7
const BINARIES = 'node_modules/@node-llama-cpp/linux-x64/bins/linux-x64'
export const VARIANT_FILES = {
  loader: join(BINARIES, 'libggml.v0.9.0.so'),
  avxVnni: join(BINARIES, 'libggml-cpu-alderlake.so'),
}

/** To be called before `getLlama`, which keeps a build that is loaded. llama.cpp declines one that the CPU cannot run. */
export async function loadCpuVariant(library: Library, { folder }: LlamaEngine, modelPath: string): Promise<void> {
  if (process.platform !== 'linux' || !cpus()[0]?.model.includes('AMD')) return
  const { metadata } = await library.readGgufFileInfo(modelPath, { readTensorInfo: false, spliceSplitFiles: false })
  if (metadata.general.file_type !== MOSTLY_Q8_0) return
  const load = koffi.load(join(folder, VARIANT_FILES.loader)).func('void *ggml_backend_load(const char *)')
  load(join(folder, VARIANT_FILES.avxVnni))
}
