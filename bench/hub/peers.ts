// The servers that people use for these models: Infinity, and llama.cpp's own.
import { execFileSync } from 'node:child_process'
import { existsSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { countCores } from '../../packages/backends/dist/index.js'
import { freePorts } from '../../scripts/ports.ts'
import { scratchFolder } from '../scratch.ts'
import { fromRoot, launch, type Server } from '../servers.ts'

const HOME = fromRoot('.cache/peers')
const PYTHON = join(HOME, 'bin/python')
/** Written last, so an installation that was cut short is made again. */
const MARKER = join(HOME, '.ready')
/** PyPI's PyTorch brings gigabytes of CUDA. */
const CONDA_PACKAGES = ['python=3.11', 'pip', 'pytorch=*=cpu*', 'numpy<2']
/** conda-forge's llama.cpp is built for SSE3 alone, and this wheel's for the machine's own instructions. */
const PIP_PACKAGES = ['infinity-emb[server,torch]==0.0.78', 'xllamacpp==2026.10.11549']
const LOOPBACK = '127.0.0.1'

export function installPeers(): void {
  if (existsSync(MARKER)) return
  console.error(`Installing Infinity and llama.cpp's server into ${HOME}, with micromamba...`)
  rmSync(HOME, { recursive: true, force: true })
  const where = ['--prefix', HOME, '--channel', 'conda-forge']
  execFileSync('micromamba', ['create', '--yes', '--quiet', ...where, ...CONDA_PACKAGES], { stdio: 'pipe' })
  execFileSync(PYTHON, ['-m', 'pip', 'install', '--quiet', ...PIP_PACKAGES], { stdio: 'pipe' })
  writeFileSync(MARKER, '')
}

export async function startInfinity(model: string): Promise<Server> {
  const [port] = await freePorts(1, LOOPBACK)
  const args = ['v2', '--model-id', model, '--engine', 'torch', '--device', 'cpu', '--no-bettertransformer']
  // By default it listens on every address, sends telemetry, and runs a repository's code.
  args.push('--host', LOOPBACK, '--port', `${port}`, '--url-prefix', '/v1', '--no-trust-remote-code')
  args.push('--dtype', 'float32')
  const env = { ...process.env, DO_NOT_TRACK: '1', HF_HUB_DISABLE_TELEMETRY: '1', INFINITY_HOME: scratchFolder() }
  const portsIn = (line: string) => (line.includes('Uvicorn running') ? { http: port! } : undefined)
  return launch('infinity', join(HOME, 'bin/infinity_emb'), args, portsIn, env)
}

export function startLlamaServer(file: string, slots: number): Promise<Server> {
  const args = [fromRoot('bench/hub/llama_server.py'), file, `${slots}`, `${countCores()}`]
  return launch('llama.cpp', PYTHON, args, (line) =>
    line.startsWith('{"url"') ? { http: Number(new URL(JSON.parse(line).url).port) } : undefined,
  )
}
