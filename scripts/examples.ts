// Downloads and builds the files of models/ that are not committed. `npm run setup` runs it every time.
import { Command } from 'commander'
import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { findLlamaEngine } from '../packages/backends/src/llama/location.ts'
import { linkAvailable } from './examples/available.ts'
import { EXAMPLES } from './examples/catalog.ts'
import { writeAtomically } from './examples/files.ts'
import { CACHE, defaultHub } from './examples/hub.ts'
import { LARGE_SOURCES, largeExamples } from './examples/large.ts'
import { readPassages } from './examples/passages.ts'
import { prepare, type Example } from './examples/prepare.ts'
import { SMOLLM_SOURCES } from './examples/smollm.ts'

const SCRIPTS = fileURLToPath(new URL('.', import.meta.url))
const GET_LARGE = 'npm run setup -- --large'

const options = new Command('examples')
  .description('Download and build the weights of the example models. HF_ENDPOINT names a mirror of huggingface.co.')
  .option('--large', 'also get search and answer, and keep them up to date from now on')
  .option('--require-all', 'fail if an example cannot be downloaded')
  .option('--without-python <reason>', 'leave out the examples that need Python')
  .option('--models <folder>', 'where the files go', join(SCRIPTS, '../models'))
  .option('--cache <folder>', 'where downloads are kept', CACHE)
  .parse()
  .opts<{ large?: boolean; requireAll?: boolean; withoutPython?: string; models: string; cache: string }>()

const hub = defaultHub(options.cache)
const workspace = { repository: options.models, stampDirectory: join(options.cache, 'examples'), hub, recipe: recipe() }

const missing: string[] = []
let lacksDownload = false
for (const example of EXAMPLES) {
  const names = new Intl.ListFormat('en-GB').format(example.pipelines)
  let reason = (example.needsPython && options.withoutPython) || unmetNeed(example)
  if (!reason) {
    const outcome = await prepare(example, workspace)
    if (outcome.state === 'built') console.error(`Built ${names}`)
    if (outcome.state !== 'missing') continue
    reason = outcome.reason
    lacksDownload = true
  }
  console.error(`Missing ${names}: ${reason}`)
  missing.push(...example.pipelines, ...example.steps)
}
linkAvailable(options.models, missing, join(options.cache, 'available-models'))
if (missing.length > 0) {
  const when = lacksDownload ? 'when online, or set HF_ENDPOINT to a mirror' : 'again after that'
  console.error(`The other examples work. To get these, run \`npm run setup\` ${when}.`)
  if (options.requireAll) process.exitCode = 1
}

// While this file is there, `npm start` also serves models/.large. A server of models/ passes over that hidden folder.
const largeMark = join(options.cache, 'large-examples')
if (options.large || existsSync(largeMark)) {
  const reason = await prepareLarge()
  if (reason) {
    rmSync(largeMark, { force: true })
    console.error(`Missing search and answer: ${reason}. To try again, run \`${GET_LARGE}\`.`)
    if (options.large) process.exitCode = 1
  } else {
    writeAtomically(largeMark, '')
    if (!findLlamaEngine() && !installLlama()) {
      console.error(`Missing answer: llama.cpp could not be installed. To try again, run \`${GET_LARGE}\`.`)
      if (options.large) process.exitCode = 1
    }
  }
} else {
  const megabytes = [...Object.values(LARGE_SOURCES), ...SMOLLM_SOURCES].reduce(
    (sum, { byteLength }) => sum + byteLength / 1e6,
    0,
  )
  console.error(`To add the examples search and answer (${Math.round(megabytes)} MB), run \`${GET_LARGE}\`.`)
}

function unmetNeed({ needs }: Example): string | undefined {
  const model = needs?.find((model) => missing.includes(model))
  return model && `there is no ${model}`
}

/** Gives whether it succeeded. The command itself says what went wrong. */
function installLlama(): boolean {
  const command = join(SCRIPTS, '../dist/lib/cli.js')
  return spawnSync(process.execPath, [command, 'install-llama'], { stdio: 'inherit' }).status === 0
}

/** Gives the reason if they are missing. */
async function prepareLarge(): Promise<string | undefined> {
  for (const example of largeExamples(readPassages(join(SCRIPTS, '../docs')), options.models)) {
    const need = unmetNeed(example)
    if (need) return need
    const outcome = await prepare(example, { ...workspace, repository: join(options.models, '.large') })
    if (outcome.state === 'missing') return outcome.reason
    if (outcome.state === 'built') console.error(`Built ${example.pipelines[0]}`)
  }
  return undefined
}

/** A hash of all the code that decides what the built files hold. */
function recipe(): string {
  const hash = createHash('sha256')
  for (const folder of ['examples', 'generate', 'onnx']) {
    const files = readdirSync(join(SCRIPTS, folder)).filter((file) => file.endsWith('.ts'))
    for (const file of files.sort()) hash.update(readFileSync(join(SCRIPTS, folder, file)))
  }
  return hash.digest('hex')
}
