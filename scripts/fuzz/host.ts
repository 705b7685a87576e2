// The Python end of the worker protocol is fuzzed by Atheris, which is installed when it is first needed.
import { execFileSync, spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { PYTHON } from '../python.ts'

const ATHERIS = '.cache/fuzz/atheris'

/** Gives whether nothing was found. */
export function fuzzHost(corpus: string, finds: string, seconds: number, seed: number): boolean {
  if (!existsSync(ATHERIS)) {
    execFileSync(PYTHON, ['-m', 'pip', 'install', '--quiet', '--target', ATHERIS, 'atheris~=3.0'], { stdio: 'inherit' })
  }
  // To libFuzzer, no time is no limit.
  const flags = [`-max_total_time=${Math.max(1, Math.ceil(seconds))}`, `-seed=${seed}`, `-artifact_prefix=${finds}/`]
  const args = [
    'scripts/fuzz/targets/python_host.py',
    corpus,
    ...flags,
    '-timeout=60',
    '-verbosity=0',
    '-print_final_stats=1',
  ]
  return spawnSync(PYTHON, args, { stdio: 'inherit', env: { ...process.env, PYTHONPATH: ATHERIS } }).status === 0
}
