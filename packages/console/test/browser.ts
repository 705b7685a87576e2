import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium } from 'playwright-core'

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable']
/** Without these, Chromium calls its maker's hosts as it starts. */
const FLAGS = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--no-first-run',
  '--disable-gpu',
]

const onPath = NAMES.flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
const executablePath = process.env.CONSORT_CHROMIUM || onPath.find(existsSync)

/** Why the browser's tests cannot run, if they cannot. */
export const NO_BROWSER = !executablePath && 'no Chromium is on PATH, and CONSORT_CHROMIUM names none'
if (NO_BROWSER && process.env.CONSORT_REQUIRE_BROWSER) throw new Error(NO_BROWSER)

export const launchBrowser = () => chromium.launch({ executablePath, args: FLAGS })
