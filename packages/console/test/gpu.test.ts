// The built console in Chromium, against a server that has a GPU.
import { fileURLToPath } from 'node:url'
import t from 'tap'
import { add, wide } from '../../runtime/test/gpu-models.ts'
import { gpuSetup, needsGpus, ON_CPU } from '../../runtime/test/gpu-support.ts'
import { pipe } from '../../runtime/test/support.ts'
import { serveHttp } from '../../server/test/support.ts'
import { launchBrowser, NO_BROWSER } from './browser.ts'
import { drive } from './support.ts'

const consoleFolder = fileURLToPath(new URL('../../../dist/console', import.meta.url))

t.test("it shows places, copies and a GPU's memory", { skip: NO_BROWSER || needsGpus().skip }, async (t) => {
  const browser = await launchBrowser()
  t.teardown(() => browser.close())
  const models = { first: add(1), second: add(1), last: add(1, ON_CPU), e: wide(pipe('first', 'second', 'last')) }
  const runtime = { machine: gpuSetup(t).machine, gpuMemoryBudget: 2 ** 24, debugTensors: true }
  const { port } = await serveHttp(t, models, { runtime, consoleFolder })
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } })
  page.setDefaultTimeout(60_000)
  const { card, open, ask, violations } = drive(page)
  const base = `http://127.0.0.1:${port}/`

  await page.goto(`${base}#/workers`)
  await card('GPU 0').waitFor()
  t.same(await card('GPU 0').getByRole('definition').allTextContents(), ['None reserved', '0 B', '0 B'])

  await open(base, 'e')
  await ask()
  const waterfall = card('Waterfall')
  await waterfall.getByText('16 B uploaded, 16 B downloaded').waitFor()
  const [, first, second, last] = await waterfall.getByRole('listitem').allInnerTexts()
  t.match(first, /in\s+X cpu 16 B\s+copy\s+X cpu → gpu:0 16 B\s+out\s+Y gpu:0 16 B/)
  t.match(second, /in\s+X gpu:0 16 B\s+copy\s+Y gpu:0 → cpu 16 B\s+out\s+Y cpu 16 B/)
  t.match(last, /in\s+X cpu 16 B\s+out\s+Y cpu 16 B/)
  t.same(await violations(), [])

  await page.goto(`${base}#/workers`)
  await card('GPU 0').getByText('16 B').nth(1).waitFor()
  t.same(await card('GPU 0').getByRole('definition').allTextContents(), ['0 B of 16 MiB', '16 B', '16 B'])
  t.equal(await card('CPU').getByRole('definition').count(), 0)
  t.same(await violations(), [])
})
