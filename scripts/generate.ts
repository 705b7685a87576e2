// Writes model repositories. Import it, or run it: `npm run generate -- --help`.
import { existsSync, realpathSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { runCommand } from './generate/command.ts'

export { accumulatorGraph } from './generate/accumulator.ts'
export * from './generate/config.ts'
export { writeModel, type Files, type ModelFolder } from './generate/folder.ts'
export type { Kind, Layout } from './generate/layouts.ts'
export type { GenerateOptions } from './generate/options.ts'
export * from './generate/repository.ts'
export type { ControlSpec, SequenceSpec, StateSpec } from './generate/sequence-config.ts'
export { stepGraph, stepModel, type StepModel, type StepModelOptions } from './generate/steps.ts'

const entry = process.argv[1] ?? ''
if (existsSync(entry) && realpathSync(entry) === fileURLToPath(import.meta.url)) runCommand()
