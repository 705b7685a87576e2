import { chmodSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { PinnedFiles } from '../dist/pinned-files.js'

t.test("a model's copies and descriptors are bounded", { skip: process.platform !== 'linux' }, async (t) => {
  const [folder, pins] = [t.testdir(), new PinnedFiles()]
  t.teardown(() => pins.close())
  const paths = Array.from({ length: 100 }, (_, at) => join(folder, String(at)))
  const before = readdirSync('/proc/self/fd').length
  for (const [at, path] of paths.entries()) {
    writeFileSync(path, Buffer.alloc(at < 2 ? 5 * 2 ** 20 : 1, 'a'))
    await pins.locate(path)
  }
  t.equal(readdirSync('/proc/self/fd').length - before, 32)

  chmodSync(paths[98], 0o400)
  t.equal(await pins.locate(paths[98]), paths[98])
  for (const at of [0, 1, 99]) writeFileSync(paths[at], 'other')
  t.equal(readFileSync(await pins.locate(paths[0])).length, 5 * 2 ** 20)
  for (const at of [1, 99]) await t.rejects(pins.locate(paths[at]), /has changed/)
})
