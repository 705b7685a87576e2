// The config and the files that a load call may bring.
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { configTextOf } from '@consort/config'
import { invalidArgument, messageOf } from '@consort/tensor'
import { Holds } from '../holds.ts'
import type { LoadCall } from '../service.ts'
import { Repositories } from './scan.ts'
import { readSource, type Source } from './source.ts'
import { refuseCodeIn, refuseReach } from './uploaded-code.ts'

const MOST_FILES = 10_000
/** How the name of a temporary repository starts. */
export const UPLOAD_PREFIX = 'consort-model-'

/** The caller is to release the source's `scratch`, if it has one. */
export async function readOverride(
  repositories: Repositories,
  name: string,
  { config: json, files = {}, refusesCode }: LoadCall,
): Promise<Source | undefined> {
  const entries = Object.entries(files)
  if (json === undefined) throw invalidArgument("a load call that brings files must bring a 'config' too")
  const config = configTextOf(json)
  if (entries.length === 0) {
    const source = await readSource(repositories, name, { config })
    if (refusesCode && source?.model) {
      refuseReach(source.model.draft, (await readSource(repositories, name, { earlier: source.marks }))?.model?.draft)
    }
    return source
  }
  if (entries.length > MOST_FILES) throw invalidArgument(`a load call may bring at most ${MOST_FILES} files`)
  for (const [path] of entries) checkPath(path)

  const root = await mkdtemp(join(tmpdir(), UPLOAD_PREFIX))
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
    const source = await readSource(
      new Repositories([root], { backendDirectory: repositories.backendDirectory }),
      name,
      { config },
    )
    if (!source) throw invalidArgument(`the files of model '${name}' have no version folder such as 1/`)
    if (refusesCode && source.model) await refuseCodeIn(source.model)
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
