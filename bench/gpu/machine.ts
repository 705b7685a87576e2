// What the GPU section finds out about this machine.
import { spawnSync } from 'node:child_process'

const TIMEOUT_MS = 60_000

export interface Torch {
  readonly python: string
  readonly version: string
  /** The folder that holds the package. */
  readonly folder: string
}

/** Without nvidia-smi, the UUID has to do. */
export function cardName(uuid: string): string {
  const query = ['--query-gpu=name,driver_version', '--format=csv,noheader', `--id=${uuid}`]
  const { status, stdout } = spawnSync('nvidia-smi', query, { encoding: 'utf8', timeout: TIMEOUT_MS })
  return status === 0
    ? stdout.trim().replace(/, (?=[\d.]+$)/, ', driver ')
    : `${uuid} (nvidia-smi gives no name for it)`
}

/** In the first of these interpreters whose PyTorch can use a GPU. */
export function findTorch(pythons: readonly string[]): Torch | undefined {
  const script = `import json, sys, torch
assert torch.cuda.is_available()
print(json.dumps([sys.executable, torch.__version__, torch.__path__[0] + "/.."]))`
  for (const candidate of pythons) {
    const { status, stdout } = spawnSync(candidate, ['-c', script], { encoding: 'utf8', timeout: TIMEOUT_MS })
    if (status !== 0) continue
    const [python, version, folder] = JSON.parse(stdout.trim().split('\n').at(-1)!)
    return { python, version, folder }
  }
  return undefined
}
