import { parseTraceLevels, parseTraceNumber, type TraceOptions } from '@consort/runtime'
import { messageOf } from '@consort/tensor'
import { InvalidArgumentError, Option } from 'commander'
import type { FlagGroup } from './group.ts'

/** For each of Triton's settings, what reads its value. Each is given the setting's name for its error. */
const SETTINGS = {
  mode: (name, text) =>
    text === 'triton' || text === 'opentelemetry' ? text : refuse(name, 'triton or opentelemetry'),
  level: (name, text) => parseTraceLevels(name, [text])[0]!,
  rate: (name, text) => parseTraceNumber(name, text, 0),
  count: (name, text) => parseTraceNumber(name, text, -1),
  'triton,file': (_, text) => text,
  'triton,log-frequency': (name, text) => parseTraceNumber(name, text, 0),
  'opentelemetry,url': (name, text) => {
    const url = text.includes('://') ? text : `http://${text}`
    return /^https?:/.test(url) && URL.canParse(url) ? url : refuse(name, 'an http or https URL')
  },
  'opentelemetry,resource': (name, text) => {
    const [, key, value] = /^([^=]+)=(.+)$/.exec(text) ?? refuse(name, 'KEY=VALUE')
    return [key!, value!] as const
  },
  'opentelemetry,bsp_max_queue_size': (name, text) => parseTraceNumber(name, text, 1),
  'opentelemetry,bsp_max_export_batch_size': (name, text) => parseTraceNumber(name, text, 1),
  'opentelemetry,bsp_schedule_delay': (name, text) => Math.min(parseTraceNumber(name, text, 0), 2 ** 31 - 1),
} satisfies Record<string, (name: string, text: string) => unknown>

type Name = keyof typeof SETTINGS
/** Every value that was given, in order. */
type Given = { readonly [N in Name]?: readonly ReturnType<(typeof SETTINGS)[N]>[] }

const OLDER_FLAGS = {
  'trace-level': 'level',
  'trace-rate': 'rate',
  'trace-count': 'count',
  'trace-file': 'triton,file',
  'trace-log-frequency': 'triton,log-frequency',
} as const

export type TraceFlags = {
  readonly [Flag in `trace${'Config' | 'Level' | 'Rate' | 'Count' | 'File' | 'LogFrequency'}`]?: Given
}

export const traceFlags: FlagGroup<TraceFlags> = {
  title: 'Tracing',
  declare(command) {
    command.option(
      '--trace-config <setting>',
      'mode=opentelemetry, level=TIMESTAMPS, rate=N, count=N or opentelemetry,url=URL; may be repeated',
      (text, earlier: Given | undefined) => {
        const [, name = text, value = ''] = /^([^=]*)=(.*)$/.exec(text) ?? []
        return withSetting(earlier, name, value)
      },
    )
    for (const [flag, name] of Object.entries(OLDER_FLAGS)) {
      const parse = (text: string, earlier: Given | undefined): Given => withSetting(earlier, name, text)
      command.addOption(new Option(`--${flag} <value>`).argParser(parse).hideHelp())
    }
  },
  warnings(flags) {
    const given = allGiven(flags)
    const mode = given.mode?.at(-1) ?? 'triton'
    const idle = Object.keys(given).filter((name) => name.includes(',') && !name.startsWith(mode))
    return idle.length > 0 ? [`--trace-config ${idle.join(' and ')} has no effect with mode=${mode}`] : []
  },
}

export function traceOptions(flags: TraceFlags, serviceName: string, serviceVersion: string): TraceOptions {
  const given = allGiven(flags)
  const levels = given.level?.filter((level) => level !== 'OFF') ?? []
  const settings = {
    level: levels.length > 0 ? parseTraceLevels('level', levels) : undefined,
    rate: given.rate?.at(-1),
    count: given.count?.at(-1),
    logFrequency: given['triton,log-frequency']?.at(-1),
  }
  if (given.mode?.at(-1) !== 'opentelemetry') return { settings, file: given['triton,file']?.at(-1) }
  const batches = {
    maxQueueSize: given['opentelemetry,bsp_max_queue_size']?.at(-1),
    maxExportBatchSize: given['opentelemetry,bsp_max_export_batch_size']?.at(-1),
    scheduledDelayMillis: given['opentelemetry,bsp_schedule_delay']?.at(-1),
  }
  const resource = Object.fromEntries(given['opentelemetry,resource'] ?? [])
  return { settings, otlp: { url: given['opentelemetry,url']?.at(-1), serviceName, serviceVersion, resource, batches } }
}

/** --trace-config overrides the older flags. */
function allGiven({ traceLevel, traceRate, traceCount, traceFile, traceLogFrequency, traceConfig }: TraceFlags): Given {
  return { ...traceLevel, ...traceRate, ...traceCount, ...traceFile, ...traceLogFrequency, ...traceConfig }
}

function withSetting(earlier: Given | undefined, name: string, text: string): Given {
  if (!isName(name)) throw new InvalidArgumentError(`Use NAME=VALUE, with one of: ${Object.keys(SETTINGS).join(' ')}`)
  try {
    return { ...earlier, [name]: [...(earlier?.[name] ?? []), SETTINGS[name](name, text)] }
  } catch (error) {
    throw new InvalidArgumentError(`${messageOf(error)}.`)
  }
}

function isName(name: string): name is Name {
  return Object.hasOwn(SETTINGS, name)
}

function refuse(name: string, expected: string): never {
  throw new Error(`${name} must be ${expected}`)
}
