import { defineBuiltIn } from '../builtin/definition.ts'
import { definePool } from './settings.ts'

export const POOL = defineBuiltIn({ name: 'pool', folder: 'pool', runsOn: 'shared threads', define: definePool })
