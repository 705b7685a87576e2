// The built-in steps that need a native library, with it and without. This takes those libraries out of the project.
import assert from 'node:assert/strict'
import { readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import sharp from 'sharp'
import { writeModel } from '../generate.ts'
import { run } from './run.ts'

/** Prints what each built-in step that needs a native library answers, or why it did not load. */
const BUILT_INS = `import { Consort } from 'consort'

const consort = await Consort.open({ modelRepository: 'steps', modelControlMode: 'explicit' })
const file = Buffer.from('PNG', 'base64')
const calls = {
  tokenizer: [{ text: { shape: [1, 1], data: ['yes'] } }, 'input_ids'],
  image: [{ file: { shape: [1, 1], data: [file] } }, 'pixels'],
  top_k: [{ scores: { shape: [1, 2], data: [1, 2] } }, 'top_indices'],
}
for (const [name, [inputs, output]] of Object.entries(calls)) {
  const answer = consort.load(name).then(() => consort.infer(name, inputs))
  console.log(await answer.then(({ outputs }) => String(outputs[output].data[0]), ({ message }) => message))
}
await consort.close()
`

export async function checkBuiltIns(folder: string): Promise<void> {
  const vocabulary = { model: { type: 'WordLevel', vocab: { no: 0, yes: 7 }, unk_token: 'no' } }
  const repository = join(folder, 'steps')
  writeModel(repository, 'tokenizer', 'backend: "tokenizer"', { 'tokenizer.json': JSON.stringify(vocabulary) })
  for (const name of ['image', 'top_k']) writeModel(repository, name, `backend: "${name}"`)
  const red = sharp({ create: { width: 1, height: 1, channels: 3, background: 'red' } })
  writeFileSync(join(folder, 'steps.js'), BUILT_INS.replace('PNG', (await red.png().toBuffer()).toString('base64')))
  assert.equal(run(folder, [process.execPath, 'steps.js']), '7\n1\n1')

  // As on a platform that neither library has a binary for.
  const modules = join(folder, 'node_modules')
  const binaries = readdirSync(join(modules, 'tokenizers')).filter((name) => name.endsWith('.node'))
  const ofSharp = readdirSync(join(modules, '@img')).filter((name) => name.startsWith('sharp-'))
  for (const path of [...binaries.map((name) => `tokenizers/${name}`), ...ofSharp.map((name) => `@img/${name}`)]) {
    rmSync(join(modules, path), { recursive: true })
  }
  assert.match(
    run(folder, [process.execPath, 'steps.js']),
    /package 'tokenizers', which.*package 'sharp', which.*\n1$/s,
  )
  const report = run(folder, ['node_modules/.bin/consort', 'doctor'])
  assert.match(report, /^warning +Tokenizers .*\n +fix: .*\nwarning +Images .*\n +fix: /m)
}
