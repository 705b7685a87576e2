import { defineBuiltIn } from '../builtin/definition.ts'
import { defineImage } from './settings.ts'

export const IMAGE = defineBuiltIn({ name: 'image', folder: 'image', runsOn: 'own thread', define: defineImage })
