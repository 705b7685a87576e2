// The model's name, backend, versions and instances.
import { BACKEND_OF_PLATFORM, backendField } from '../backend.ts'
import type { Source } from '../draft.ts'
import { isForeignBackend, lacksBackend } from '../foreign.ts'
import type { ConfigMessage } from '../message.ts'
import type { Report } from '../report.ts'
import { staysInside } from './paths.ts'

export function checkGeneral({ model, message, backend: wanted, rules }: Source, report: Report): void {
  const { name, platform, backend, default_model_filename: filename } = message
  if (name !== model)
    report.error(['name'], `'name' is '${name}', but must be the folder's name, '${model}'`, {
      fix: `remove 'name', or rename the folder`,
    })

  const implied = BACKEND_OF_PLATFORM.get(platform)
  if (implied !== undefined && backend !== '' && backend !== implied) {
    report.error(['backend'], `'backend' is '${backend}', but platform '${platform}' belongs to '${implied}'`)
  }
  if (wanted !== undefined && !rules && isForeignBackend(wanted)) {
    report.error(backendField(message), lacksBackend(wanted))
  }
  const level = message.optimization?.graph?.level ?? 0
  if (level < -1 || level > 2) {
    report.warning(
      'no-effect',
      ['optimization', 'graph', 'level'],
      `'level' is ${level}, which counts as 0; use -1, 0, 1 or 2`,
    )
  }
  checkBatchSize(message, report)
  if (filename !== '' && !staysInside(filename)) {
    const text = `'default_model_filename' must stay inside the version folder, but is '${filename}'`
    report.error(['default_model_filename'], text)
  }
  if (report.places.intact(['version_policy'])) checkVersionPolicy(message, report)
  checkInstanceGroups(message, report)
}

export function checkBatchSize({ max_batch_size: maxBatchSize }: ConfigMessage, report: Report): void {
  if (maxBatchSize >= 0) return
  report.error(['max_batch_size'], `'max_batch_size' must be 0 or more, but is ${maxBatchSize}`)
  report.places.lose(['max_batch_size'])
}

function checkVersionPolicy({ version_policy: policy }: ConfigMessage, report: Report): void {
  if (policy?.latest?.num_versions === 0) {
    report.error(['version_policy', 'latest', 'num_versions'], `'num_versions' must be 1 or more, but is 0`)
  }
  const path = ['version_policy', 'specific', 'versions']
  if (policy?.specific?.versions.length === 0) report.error(path, `'specific' must list at least one of 'versions'`)
  policy?.specific?.versions.forEach((version, index) => {
    if (version < 0) report.error([...path, index], `'versions' must be 0 or more, but has ${version}`)
  })
}

function checkInstanceGroups(message: ConfigMessage, report: Report): void {
  message.instance_group.forEach(({ name, kind, count, gpus }, index) => {
    const subject = `instance group ${name ? `'${name}'` : index + 1}`
    const fail = (field: string, text: string) => report.error(['instance_group', index, field], `${subject} ${text}`)
    if (count < 0) fail('count', `must have a 'count' of 0 or more, but has ${count}`)
    if (gpus.length > 0 && (kind === 'KIND_CPU' || kind === 'KIND_MODEL')) {
      fail('gpus', `has kind ${kind}, so it cannot list 'gpus'`)
    } else if (gpus.some((gpu) => gpu < 0)) {
      fail('gpus', `must list 'gpus' of 0 or more, but has [${gpus.join(',')}]`)
    }
  })
}
