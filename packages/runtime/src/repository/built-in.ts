// The files of a built-in step. Each may be in the version's folder or, for all versions, in the model's.
import { stat } from 'node:fs/promises'
import { join } from 'node:path'
import { MODEL_FILES, type ModelSource } from '@consort/backends'
import { builtInSettings, type BuiltInName, type ConfigDraft, type InstanceGroup } from '@consort/config'
import { messageOf } from '@consort/tensor'
import { readLines } from './labels.ts'
import type { ModelFile } from './model-file.ts'
import { LoadProblem } from './problem.ts'

/** As many as an ONNX model has. */
const DEFAULT_INSTANCES = 2

export function onCpu(group: InstanceGroup): InstanceGroup {
  return { ...group, kind: 'CPU', gpus: [], count: group.count || DEFAULT_INSTANCES }
}

/** The file's name and path are empty for a step that has none. */
export async function findBuiltIn(
  draft: ConfigDraft,
  backend: BuiltInName,
  directory: string,
  version: number,
): Promise<ModelFile & Pick<ModelSource, 'builtIn'>> {
  const folders = [join(directory, String(version)), directory]
  const find = async (filename: string, field: string[]): Promise<ModelFile> => {
    for (const path of folders.map((folder) => join(folder, filename))) {
      const stats = await stat(path).catch(() => undefined)
      if (stats?.isFile()) return { filename, path, sizeBytes: stats.size }
    }
    throw new LoadProblem(`there is no ${filename} in ${folders.join(' or ')}`, field)
  }

  const settings = builtInSettings(draft)
  const filename = draft.modelFilename ?? MODEL_FILES[backend][0]
  const file = filename ? await find(filename, ['default_model_filename']) : { filename: '', path: '', sizeBytes: 0 }
  const labelsFile = settings.kind === 'top_k' ? settings.labelsFile : undefined
  const labels = labelsFile ? await readLabelList((await find(labelsFile, LABELS)).path) : undefined
  return { ...file, builtIn: { settings, path: file.path, labels } }
}

const LABELS = ['parameters', 'labels']

async function readLabelList(path: string): Promise<string[]> {
  const lines = await readLines(path).catch((error: unknown) => {
    throw new LoadProblem(`the labels cannot be read: ${messageOf(error)}`, LABELS)
  })
  return lines.at(-1) === '' ? lines.slice(0, -1) : lines
}
