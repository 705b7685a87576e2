import { BACKENDS, findInterpreter, installCommand, missingFrom } from '@consort/backends'
import type { Finding } from './finding.ts'

/** Asks a Python that works which of the backends' packages it has. None is imported, since that takes seconds. */
export async function examineFrameworks(python: string | undefined): Promise<Finding> {
  const name = 'Frameworks'
  const interpreter = await findInterpreter(python)
  const wanted = BACKENDS.flatMap(({ name, packages = [] }) => packages.map((one) => ({ ...one, backend: name })))
  const missing = await missingFrom(interpreter, wanted)
  const found = wanted.filter((one) => !missing.includes(one)).map(({ module }) => module)
  if (missing.length === 0) return { name, status: 'ok', detail: `found ${found.join(', ')}` }
  const lacking = missing.map(({ module, backend }) => (module === backend ? module : `${module} (${backend})`))
  const detail = `${found.length > 0 ? `found ${found.join(', ')}; ` : ''}missing: ${lacking.join(', ')}`
  return {
    name,
    status: 'warning',
    detail,
    fix: `run \`${installCommand(interpreter, missing)}\`, or the part that your models need`,
  }
}
