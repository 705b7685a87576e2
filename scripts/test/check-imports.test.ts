import t from 'tap'
import { checkImports } from '../check-imports.ts'

t.test('imports that point down pass, and every other kind is named', async (t) => {
  const source = (text) => ({ src: { 'index.ts': text } })
  const packages = t.testdir({
    runtime: source(`import '@consort/tensor'\nimport 'node:fs'\nimport './other.ts'\nimport 'pino'`),
    tensor: source(`import type { X } from '@consort/runtime'\nexport * from '../../config/src/index.ts'`),
    scheduler: source(`import 'node:assert'\nawait import('node:fs')\nimport '@consort/tensor/dist/ref.js'`),
    extra: source(''),
  })
  t.match(checkImports(packages), [
    /extra has no place/,
    /'node:fs', but scheduler does no I\/O/,
    /'@consort\/tensor\/dist\/ref.js', which is not a package below scheduler/,
    /'@consort\/runtime', which is not a package below tensor/,
    /outside its package/,
  ])
  t.equal(checkImports(packages).length, 5)
})
