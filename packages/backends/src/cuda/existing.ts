// NVIDIA's libraries that the machine or a Python environment already has.
import { execFile } from 'node:child_process'
import { createReadStream, existsSync, readdirSync, realpathSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { findInterpreter } from '../python/interpreter.ts'
import { locateLibrary } from './loader.ts'
import { cudaRuntime, libraryFolder } from './runtime.ts'
import { projectOf, WHEELS, type Wheel } from './wheels.ts'

const TOOLKITS = ['/usr/local/cuda/lib64', '/usr/local/cuda-13/lib64']
/** As for a model, what lies in the current folder cannot be imported. */
const LIST_FOLDERS = `import sys; sys.path[:] = filter(None, sys.path)
import glob, json
found = [folder for path in sys.path for folder in glob.glob(glob.escape(path) + "/nvidia/*/lib")]
print(json.dumps([sys.prefix, *found]))`

/** The environment's own folder, and those where it may have NVIDIA's libraries. Only a Python that is named must work. */
export async function inspectPython(python: string | undefined): Promise<{ prefix?: string; folders: string[] }> {
  try {
    const { command, env } = await findInterpreter(python)
    const { stdout } = await promisify(execFile)(command, ['-c', LIST_FOLDERS], { env })
    const [prefix, ...folders] = JSON.parse(stdout.trim().split('\n').at(-1)!) as [string, ...string[]]
    // conda puts them in `lib`.
    return { prefix, folders: [...folders, join(prefix, 'lib')] }
  } catch (error) {
    if (python !== undefined) throw error
    return { folders: [] }
  }
}

/** The first folder that has all of the wheel's libraries for CUDA 13: one of `preferred`, or of the machine's. */
export async function findExisting(wheel: Wheel, preferred: readonly string[] = []): Promise<string | undefined> {
  // Another build of ONNX Runtime may have other providers, or need another CUDA.
  if (!projectOf(wheel).startsWith('nvidia-')) return undefined
  const main = Object.keys(wheel.libraries)[0]!
  const own = existsSync(libraryFolder()) && realpathSync(libraryFolder())
  for (const folder of [...preferred, ...locateLibrary(main).map(dirname), ...TOOLKITS]) {
    if (missingFrom(folder, wheel).length > 0 || realpathSync(folder) === own) continue
    // cuDNN for CUDA 12 has the same sonames. The cuBLAS that it loads tells the two builds apart.
    if (main !== 'libcudnn.so.9' || (await mentions(join(folder, 'libcudnn_adv.so.9'), 'libcublasLt.so.13'))) {
      return folder
    }
  }
  return undefined
}

/** The files of the folder that stand for the wheel's. Another release may have more parts, or other minor versions. */
export function counterparts(folder: string, wheel: Wheel): string[] {
  const [, family, major] = /^(.*)(\.so\.\d+)/.exec(Object.keys(wheel.libraries)[0]!)!
  return filesOf(folder).filter((name) => name.startsWith(family!) && name.includes(major!))
}

/** Those that the install has lost. With no install, the main library of each wheel that would have to be fetched. */
export async function missingCudaLibraries(): Promise<string[]> {
  if (cudaRuntime()) return WHEELS.flatMap((wheel) => missingFrom(libraryFolder(), wheel))
  const found = await Promise.all(WHEELS.map((wheel) => findExisting(wheel)))
  return WHEELS.filter((_, at) => !found[at]).map(({ libraries }) => Object.keys(libraries)[0]!)
}

function missingFrom(folder: string, wheel: Wheel): string[] {
  // NVRTC's built-ins have a minor version in their soname.
  const withoutMinor = (name: string): string => name.replace(/(?<=\.so\.\d+)\.\d+$/, '')
  const present = filesOf(folder).map(withoutMinor)
  return Object.keys(wheel.libraries).filter((name) => !present.includes(withoutMinor(name)))
}

/** Without links that lead nowhere. A folder that cannot be read has none. */
function filesOf(folder: string): string[] {
  try {
    return readdirSync(folder).filter((name) => existsSync(join(folder, name)))
  } catch {
    return []
  }
}

async function mentions(file: string, text: string): Promise<boolean> {
  let window = ''
  for await (const chunk of createReadStream(file, 'latin1') as AsyncIterable<string>) {
    window = window.slice(-text.length) + chunk
    if (window.includes(text)) return true
  }
  return false
}
