#!/usr/bin/env node
// Nothing else is imported before the compile cache is on, or it would not be cached.
import module from 'node:module'

// Node 20 has no such cache.
const cache = module as { enableCompileCache?(): unknown }
cache.enableCompileCache?.()
if (process.platform === 'win32') {
  console.error('error: Consort does not run on native Windows, so run it under WSL 2 (`wsl --install`)')
  process.exitCode = 1
} else if (process.pid === 1) {
  process.exitCode = await (await import('./first-process.ts')).runAsChild()
} else {
  await import('./program.ts').catch(async (error: unknown) => {
    const fix = (await import('./node-version.ts')).nodeFix()
    if (!fix) throw error
    console.error(`error: ${fix}`)
    process.exitCode = 1
  })
}
