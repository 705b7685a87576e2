import { existsSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { NEEDS_LLAMA } from '../../../scripts/llama.ts'
import { VARIANT_FILES } from '../src/llama/cpu-variant.ts'
import { engineFolder } from '../src/llama/location.ts'

const skip =
  NEEDS_LLAMA.skip || (`${process.platform}-${process.arch}` !== 'linux-x64' && 'only x86-64 has these builds')

t.test("the engine's version has the libraries that choose a CPU build", { skip }, async (t) => {
  for (const file of Object.values(VARIANT_FILES)) t.ok(existsSync(join(engineFolder(), file)), file)
})
