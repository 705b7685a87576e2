// The config and the files that a load call may bring.
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { configTextOf } from '@consort/config'
import { invalidArgument, messageOf } from '@consort/tensor'
import { Holds } from '../holds.ts'
import type { LoadOptions } from '../service.ts'
import { Repositories } from './scan.ts'
import { readSource, type Source } from './source.ts'

const MOST_FILES = 10_000

/** The caller is to release the source's `scratch`, if it has one. */
export async function readOverride(
  repositories: Repositories,
  name: string,
  { config: json, files = {} }: LoadOptions,
): Promise<Source | undefined> {
  const entries = Object.entries(files)
  if (json === undefined) throw invalidArgument("a load call that brings files must bring a 'config' too")
  const config = configTextOf(json)
  if (entries.length === 0) return readSource(repositories, name, { config })
  if (entries.length > MOST_FILES) throw invalidArgument(`a load call may bring at most ${MOST_FILES} files`)
  for (const [path] of entries) checkPath(path)

  const root = await mkdtemp(join(tmpdir(), 'consort-model-'))
  const scratch = new Holds(() => rm(root, { recursive: true, force: true }).catch(() => {}))
  try {
    for (const [path, content] of entries) {
      const file = join(root, name, path)
      await mkdir(dirname(file), { recursive: true })
        .then(() => writeFile(file, content, { flag: 'wx' }))
        .catch((error: unknown) => {
          throw invalidArgument(`file '${path}' cannot be written: ${messageOf(error)}`)
        })
    }
    const source = await readSource(new Repositories([root]), name, { config })
    if (!source) throw invalidArgument(`the files of model '${name}' have no version folder such as 1/`)
    return { ...source, scratch }
  } catch (error) {
    scratch.release()
    await scratch.freed
    throw error
  }
}

function checkPath(path: string): void {
  if (path.split('/').every((part) => part !== '' && part !== '.' && part !== '..' && !/[\\\0]/.test(part))) return
  throw invalidArgument(`file '${path}' must be a path inside the model's folder, such as 1/model.onnx`)
}
