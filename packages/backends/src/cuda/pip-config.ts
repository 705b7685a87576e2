// pip's settings, read from its files, since the machine may have no pip to ask.
import { existsSync, readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'

/** As `pip install` would have it in the environment whose folder is `prefix`. */
export function pipSetting(name: 'index-url' | 'proxy', prefix?: string, env = process.env): string | undefined {
  const settings = new Map(configFiles(prefix, env).flatMap(readSettings))
  const variable = env[`PIP_${name.toUpperCase().replace('-', '_')}`]
  return variable || settings.get(`install.${name}`) || settings.get(`global.${name}`) || undefined
}

/** A later file overrides an earlier one. */
function configFiles(prefix: string | undefined, env: NodeJS.ProcessEnv): string[] {
  const { PIP_CONFIG_FILE: named = '', HOME: home = homedir(), XDG_CONFIG_DIRS, XDG_CONFIG_HOME } = env
  if (named === '/dev/null') return []
  const system = [...(XDG_CONFIG_DIRS || '/etc/xdg').split(':').map((folder) => join(folder, 'pip')), '/etc']
  const user = existsSync(named) ? [] : [join(home, '.pip'), join(XDG_CONFIG_HOME || join(home, '.config'), 'pip')]
  const folders = [...system, ...user, ...(prefix ? [prefix] : [])]
  return [...folders.map((folder) => join(folder, 'pip.conf')), named].filter(existsSync)
}

/** INI libraries cut a value at `;` or `#`, which pip allows in a password. */
function readSettings(file: string): [key: string, value: string][] {
  const sections = readFileSync(file, 'utf8').split(/^\s*\[/m)
  return sections.flatMap((section) =>
    // A value may stand on the next line, indented.
    Array.from(
      section.matchAll(/^[ \t]*([\w-]+)[ \t]*[=:](?:\s*[ \t])?(\S*)/gm),
      ([, name, value]): [string, string] => [
        `${section.split(']')[0]}.${name!.toLowerCase().replaceAll('_', '-')}`,
        value!,
      ],
    ),
  )
}
