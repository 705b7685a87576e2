// The built console in Chromium, against the real command.
import { readFileSync, writeFileSync } from 'node:fs'
import { createServer, request } from 'node:http'
import { once } from 'node:events'
import { join } from 'node:path'
import sharp from 'sharp'
import t from 'tap'
import { startServer } from '../../cli/test/support.ts'
import { repository, until } from '../../runtime/test/support.ts'
import { launchBrowser, NO_BROWSER } from './browser.ts'
import { CHAT_MODELS, MARKUP, MARKUP_INPUT, MODELS } from './models.ts'
import { drive } from './support.ts'

if (NO_BROWSER) {
  t.plan(0, NO_BROWSER)
  process.exit()
}

const [models, folder] = [repository(t, MODELS), repository(t)]
const [browser, server] = await Promise.all([
  launchBrowser(),
  startServer(t, models, ['--debug-tensors', '--exit-on-error=false']),
])
t.teardown(() => browser.close())
const base = `${server.url}/`
const page = await browser.newPage({ viewport: { width: 1280, height: 800 } })
page.setDefaultTimeout(60_000)
const { role, card, send, status, open, ask, output, source, include, run, violations } = drive(page)

const complaints = []
page.on('pageerror', (error) => complaints.push(error.message))
page.on('dialog', (dialog) => (complaints.push(dialog.message()), dialog.dismiss()))
page.on('console', (message) => /^Failed to load resource/.test(message.text()) || complaints.push(message.text()))
page.on('request', (request) => /^(http:\/\/127\.0\.0\.1:|blob:)/.test(request.url()) || complaints.push(request.url()))
t.afterEach(async (t) => {
  const markup = await page.locator('main :is(img, script, u), main :is(code, pre) :is(b, i)').count()
  if (markup > 0 || complaints.length > 0)
    throw new Error(`${t.name}: ${markup} elements from text; ${complaints.splice(0)}`)
})

const loadedOf = async (name) =>
  (await server.get('/v2/consort/status')).models.find((model) => model.name === name).loaded
/** For a model with outputs that JSON cannot carry. */
const savedByCurl = async () => (await run('curl', folder), readFileSync(join(folder, 'response.bin')))
const fitsWidth = () => page.evaluate('document.documentElement.scrollWidth <= innerWidth')

t.test('it lists the models with their errors, filters them, and shows workers by device', async (t) => {
  await page.goto(base)
  t.match(await card('Load errors').textContent(), /broken.*Failed.*<script>alert\(1\)<\/script>/)
  t.same(await card('Ensembles').getByRole('link').allTextContents(), [
    'deep',
    'gated',
    'inner',
    'outer',
    'relay',
    'wide',
  ])
  t.same(await violations(), [])
  await role('searchbox', 'Filter models').fill('IMG javascript')
  t.same(await page.getByRole('main').getByRole('link').allTextContents(), [MARKUP])

  await role('link', 'Workers').click()
  await card('CPU').waitFor()
  t.equal(await card('CPU').locator('tbody tr').count(), (await server.get('/v2/consort/status')).workers.length)
  await role('link', `${MARKUP}:1`).click()
  await role('heading', MARKUP).waitFor()
})

t.test('the libraries in the bundle keep their licences', async (t) => {
  const text = await (await fetch(`${base}console/licences.txt`)).text()
  for (const name of ['preact', '@dagrejs/dagre', '@dagrejs/graphlib'])
    t.match(text, new RegExp(`^${name}\\n\\n(.*\\n){0,3}Copyright`, 'm'))
})

t.test('every type goes there and back exactly, from the page, from curl and from Python', async (t) => {
  const text = `<u>a</u> 'b' "c" \\n $(d) \`e\` %s é😀\u202e\n!f`
  await open(base, MARKUP)
  await role('textbox', MARKUP_INPUT).fill(text)
  const numbers = {
    long: '9007199254740993, -9223372036854775808',
    half: '0.1, 65504, NaN',
    brain: '3.14, -2',
    float: 'NaN, -Infinity, 0.1, -0.0',
    flag: 'true, false',
  }
  for (const [name, value] of Object.entries(numbers)) {
    await include(name)
    await role('textbox', name).fill(value)
  }
  await include('file')
  writeFileSync(join(folder, `-it's "a" file`), Uint8Array.of(0xff, 0, 0x41))
  await page.getByLabel('File for file').setInputFiles(join(folder, `-it's "a" file`))
  await page.getByText('3 B').waitFor()
  await ask()
  t.same(await output(`${MARKUP_INPUT}_out`), [text])
  for (const [name, value] of Object.entries(numbers)) t.same(await output(`${name}_out`), [value])
  t.same(await output('file_out'), ['3 bytes, not UTF-8: ff 00 41'])

  const body = await savedByCurl()
  t.ok(body.includes(text))
  const expected = [
    '01000000000020000000000000000080',
    '662eff7b',
    '494000c0',
    '000080ffcdcccc3d00000080',
    '03000000ff0041',
  ]
  t.same(
    expected.filter((hex) => !body.includes(hex, 'hex')),
    [],
  )
  const printed = await run(
    'Python',
    folder,
    (code) => `${code}\nprint(result.as_numpy(${JSON.stringify(`${MARKUP_INPUT}_out`)})[0].decode())`,
  )
  t.ok(printed.endsWith(`${text}\n`))
  t.match(
    printed,
    /long_out \[ *9007199254740993 -9223372036854775808\].*brain_out \[3.14\d* -2\].*file_out \[b'\\xff\\x00A'\]/s,
  )
})

t.test('an image goes as pixels, and a long tensor is cut, and saved for the code', async (t) => {
  await page.reload()
  const buffer = await sharp(Uint8Array.of(255, 0, 51, 0, 102, 255), { raw: { width: 2, height: 1, channels: 3 } })
    .png()
    .toBuffer()
  for (const name of ['planes', 'rows']) {
    await include(name)
    await source(name, 'Image')
    await page.getByLabel(`File for ${name}`).setInputFiles({ name: 'two.png', mimeType: 'image/png', buffer })
    await role('group', `Input ${name}`).getByText('two.png').waitFor()
  }
  await include('float')
  await source('float', 'Random')
  await role('textbox', 'Shape of float').fill('5000')
  await ask()
  t.same(await output('planes_out'), ['1, 0\n0, 0.4\n0.2, 1'])
  t.same(await output('rows_out'), ['255, 0, 51\n0, 102, 255'])
  const first = (await output('float_out'))[0].split(', ').map(Math.fround)
  t.ok(new Set(first).size > 8)
  await role('button', 'Show more').click()
  await page.getByText('The first 2,048 of 5,000').waitFor()

  const [download] = await Promise.all([page.waitForEvent('download'), role('button', 'Save input-2.bin').click()])
  await download.saveAs(join(folder, download.suggestedFilename()))
  t.ok((await savedByCurl()).includes(Buffer.from(Float32Array.from(first).buffer)))
  const printed = await run('Python', folder, (code) => `${code}\nprint(result.as_numpy("float_out")[:16].tolist())`)
  t.same(JSON.parse(printed.trim().split('\n').at(-1)), first)
})

t.test('by keyboard alone: a mistake, an error, inner tensors and a waterfall', async (t) => {
  await open(base, 'outer')
  const tabTo = (locator) =>
    until(
      async () => (await page.keyboard.press('Tab'), locator.evaluate((element) => element.matches(':focus-visible'))),
    )
  const type = async (text) => (await page.keyboard.press('Control+a'), page.keyboard.type(text))
  await tabTo(role('button', 'Skip to the request'))
  await page.keyboard.press('Enter')
  await tabTo(role('textbox', 'X'))
  await type('one')
  await tabTo(role('button', 'Send'))
  await page.keyboard.press('Enter')
  await page.getByText("X: 'one' is not a number").waitFor()
  await page.locator('textarea:focus').waitFor()
  await type('-5')
  await page.keyboard.press('Control+Enter')
  t.match(await page.getByRole('alert').textContent(), /step 2.*<i>negative<\/i>/)
  t.same(await page.locator('.waterfall .call').allTextContents(), ['outer', '1 add', '2 nap'])
  t.match(await page.locator('.waterfall .failing').textContent(), '<i>negative</i>')

  await type('2')
  await tabTo(page.getByText('Inner tensors to return'))
  await page.keyboard.press('Enter')
  for (const name of [/^t2/, /^inner#3\/t1/]) {
    await tabTo(page.getByRole('checkbox', { name }))
    await page.keyboard.press('Space')
  }
  await page.keyboard.press('Control+Enter')
  await role('group', 'Output Y').waitFor()
  t.same([await output('Y'), await output('t2'), await output('inner#3/t1')], [['7'], ['3'], ['4']])
  t.same(await page.locator('.waterfall .call').allTextContents(), [
    'outer',
    '1 add',
    '2 nap',
    '3 inner',
    '1 add',
    '2 add',
    '4 inner',
    '1 add',
    '2 add',
  ])
  t.match(await page.locator('.waterfall .details').nth(2).textContent(), /^cpu · batch 1 · queue .* · compute /)
  t.same(
    JSON.parse(await run('curl', folder))
      .outputs.map(({ data }) => data[0])
      .sort(),
    [3, 4, 7],
  )
  t.same(await violations(), [])
})

t.test('a graph shows conditions, for_each and streams, and links to nested ensembles', async (t) => {
  await open(base, 'gated')
  t.same((await page.locator('.edge-label').allInnerTexts()).sort(), ['otherwise X', 'when go'])
  await page.getByText('Inner tensors to return').click()
  await page.getByRole('checkbox', { name: /^inner\/t1/ }).check()
  await ask()
  t.same(await output('inner/t1'), ['2'])
  t.match(await page.locator('.step.nested').textContent(), /inner.*for_each/)
  await card('Pipeline').getByRole('link', { name: 'inner' }).click()
  await role('heading', 'inner').waitFor()
  t.equal(await page.locator('.edge-label').textContent(), 't1 FP32 [-1, 1]')
  await open(base, 'relay')
  t.equal(await page.locator('.drawing .edge.streams').count(), 1)
})

t.test('30 steps do not overlap or shrink, deep or wide, nor widen the page of a phone', async (t) => {
  await page.setViewportSize({ width: 360, height: 700 })
  for (const name of ['wide', 'deep']) {
    await open(base, name)
    const boxes = await page.locator('.step, .end, .edge-label').evaluateAll((all) =>
      all.map((box) => ({
        ...box.getBoundingClientRect().toJSON(),
        isStep: box.matches('.step'),
        isCut: box.scrollHeight > box.clientHeight || box.scrollWidth > box.clientWidth,
      })),
    )
    t.equal(boxes.filter(({ isStep, height }) => isStep && height > 38).length, 30)
    t.notOk(boxes.some(({ isCut }) => isCut))
    t.notOk(
      boxes.some((a) =>
        boxes.some((b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom),
      ),
    )
    t.ok(await fitsWidth())
  }
  for (const [route, heading] of [
    ['', 'Models'],
    ['workers', 'Workers'],
    [`models/${encodeURIComponent(MARKUP)}`, 'Request'],
  ]) {
    await page.goto(`${base}#/${route}`)
    await role('heading', heading).waitFor()
    t.ok(await fitsWidth(), heading)
  }
  await page.setViewportSize({ width: 1280, height: 800 })
})

t.test('the bottleneck is marked, and polling leaves focus, selection, scroll and text alone', async (t) => {
  await open(base, 'deep')
  await role('textbox', 'X').fill('12 34')
  await role('textbox', 'X').evaluate((box) => box.setSelectionRange(1, 4))
  await page.locator('.frame').evaluate((frame) => frame.scrollTo(0, 500))
  // They stay in `nap` until they are cancelled.
  const load = new AbortController()
  const body = JSON.stringify({ inputs: [{ name: 'X', datatype: 'FP32', shape: [1, 1], data: [600_000] }] })
  const calls = Promise.allSettled(
    [1, 2, 3].map(() => fetch(`${base}v2/models/deep/infer`, { method: 'POST', body, signal: load.signal })),
  )
  await page.locator('.step.bottleneck', { hasText: /^21nap.*waiting2.*Bottleneck$/ }).waitFor()
  t.same(await page.locator('textarea:focus').evaluate((box) => [box.value, box.selectionStart, box.selectionEnd]), [
    '12 34',
    1,
    4,
  ])
  t.equal(await page.locator('.frame').evaluate((frame) => frame.scrollTop), 500)

  await role('button', 'Show the bottleneck').click()
  const { y } = await page.locator('.step.bottleneck').boundingBox()
  t.ok(y > 0 && y < 800)
  load.abort()
  await calls
})

t.test('a stream shows its items as they come, keeps only the last, and can be cancelled', async (t) => {
  await page.emulateMedia({ colorScheme: 'dark' })
  await open(base, 'words')
  const items = role('group', 'Items of the stream').getByRole('listitem')
  await role('textbox', 'X').fill('-1001')
  await send()
  await page.getByText('The last 100 of 1,001 items').waitFor()
  t.equal(await items.count(), 100)
  t.match(await items.last().textContent(), 'word "<u>1001 " long 9007199254741993 float NaN')
  t.equal(await status().textContent(), 'Streaming…')
  await role('button', 'Cancel').click()
  await status().getByText('Cancelled').waitFor()
  await until(async () => (await loadedOf('words')).failed + (await loadedOf('words')).succeeded === 1)

  await open(base, 'relay')
  await role('textbox', 'X').fill('2')
  await ask()
  t.match(await status().textContent(), /^2 items in/)
  t.equal(await role('group', "The items' text, joined").textContent(), '<u>1 <u>2 ')
  t.same(await page.locator('.waterfall .call').allTextContents(), ['relay', '1 words'])
  t.same(await violations(), [])

  t.match(await run('curl', folder), /^data: .*<u>1 .*\n\ndata: .*<u>2 /)
  t.equal(await run('Python', folder), "word [b'<u>1 ']\nword [b'<u>2 ']\n")
})

t.test('a sequence goes on from one request to the next', async (t) => {
  await open(base, 'total')
  await role('textbox', 'Sequence id').fill('18446744073709551615')
  await role('textbox', 'X').fill('2')
  await page.getByText('Parameters', { exact: true }).click()
  await role('textbox', 'Parameters').fill('times=2\ntimeout=60000000')
  await ask()
  t.same(JSON.parse(await run('curl', folder)).outputs[0].data, [8])
  t.equal(await run('Python', folder), 'Y [[12.]]\n')
  await role('checkbox', 'End').check()
  await ask()
  t.same(await output('Y'), ['16'])
  t.same([await role('checkbox', 'Start').isChecked(), await role('checkbox', 'End').isChecked()], [true, false])
})

t.test("under a proxy's prefix, it outlives its server, and says how to get the waterfall back", async (t) => {
  let { port } = server
  const proxy = createServer((incoming, outgoing) => {
    const [, path] = /^\/some\/prefix(\/.*)/.exec(incoming.url) ?? []
    if (!path) return (complaints.push(incoming.url), outgoing.writeHead(404).end())
    if (!port) return outgoing.writeHead(502).end()
    const { method, headers } = incoming
    const forward = (answer) => answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers))
    incoming.pipe(
      request({ host: '127.0.0.1', port, path, method, headers }, forward).on('error', () => outgoing.destroy()),
    )
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  t.teardown(() => proxy.close().closeAllConnections())

  await open(`http://127.0.0.1:${proxy.address().port}/some/prefix/`, 'inner')
  await role('textbox', 'X').fill('40')
  port = undefined
  server.child.kill('SIGKILL')
  const [next] = await Promise.all([
    startServer(
      t,
      repository(t, { add: MODELS.add, inner: { config: MODELS.inner.config.replaceAll('t1', 'renamed') } }),
    ),
    page.getByRole('alert').getByText('The server does not answer').waitFor(),
  ])
  port = next.port
  await page.locator('.edge-label', { hasText: 'renamed' }).waitFor()
  t.equal(await page.getByRole('alert').count(), 0)
  await ask()
  t.same(await output('Y'), ['42'])
  t.match(await card('Waterfall').textContent(), '--debug-tensors')
  t.same(JSON.parse(await run('curl', folder)).outputs[0].data, [42])
  t.equal(await run('Python', folder), 'Y [[42.]]\n')
})

t.test('it asks for a key, which its code does not show', async (t) => {
  const env = { ...process.env, CONSORT_API_KEYS: 'hush' }
  const { url } = await startServer(t, repository(t, { add: MODELS.add }), [], { env })
  const offer = async (key) => (
    await page.getByLabel('API key', { exact: true }).fill(key),
    role('button', 'Use key').click()
  )
  await page.goto(`${url}/#/models/add`)
  await offer('wrong')
  await page.getByRole('alert').getByText('does not accept that key').waitFor()
  t.same(await violations(), [])
  await offer('hush')
  await card('Request').waitFor()
  await page.reload()
  await role('textbox', 'X').fill('40')
  await ask()
  t.same(await output('Y'), ['41'])

  process.env.CONSORT_API_KEY = 'hush'
  t.same(JSON.parse(await run('curl', folder)).outputs[0].data, [41])
  t.equal(await run('Python', folder), 'Y [[41.]]\n')
  t.notOk((await page.content()).includes('hush'))
})

t.test('a chat model has a chat box', async (t) => {
  const env = { ...process.env, CONSORT_API_KEYS: 'hush' }
  const { url, child } = await startServer(t, repository(t, { ...CHAT_MODELS, add: MODELS.add }), [], { env })
  const [chat, box] = [card('Chat'), role('textbox', 'Message')]
  const turns = chat.getByRole('listitem')
  const last = (part) => turns.last().locator(part).textContent()
  const ended = async () => {
    const response = await fetch(`${url}/v2/consort/status`, { headers: { authorization: 'Bearer hush' } })
    const { loaded } = (await response.json()).models.find(({ name }) => name === 'parrot')
    return loaded.succeeded + loaded.failed
  }
  /** Types into the box, which must have the focus, and waits until the new turn shows `awaited`. */
  async function say(text, awaited = /in all/) {
    const count = await turns.count()
    await page.keyboard.type(text)
    await page.keyboard.press('Enter')
    await turns.nth(count).getByText(awaited).waitFor()
  }
  await page.goto(`${url}/#/models/add`)
  await page.getByLabel('API key', { exact: true }).fill('hush')
  await role('button', 'Use key').click()
  await card('Request').waitFor()
  t.equal(await chat.count(), 0, 'another model has none')
  await open(`${url}/`, 'parrot')
  await box.focus()

  await t.test('each message goes with the turns before it, and its usage is shown', async (t) => {
    await page.keyboard.press('Enter')
    await page.keyboard.type('<u>é')
    await page.keyboard.press('Shift+Enter')
    await say('b')
    t.equal(await last('.reply'), 'u=<u>é\nb;')
    await say('long')
    t.equal(await last('.reply'), 'u=<u>é\nb;a=u=<u>é\nb;;u=long;')
    t.match(await last('.usage'), /^Cut off .* 7 tokens in · 3 tokens out/)
    t.equal(await turns.count(), 2, 'an empty message is not sent')
  })

  await t.test('an answer shows as it comes, and Stop, Escape and Clear cancel it', async (t) => {
    const press = (name) => () => chat.getByRole('button', { name }).press('Enter')
    for (const end of [press('Stop'), () => box.press('Escape')]) {
      await box.focus()
      await say('wait', /u=wait;$/)
      const before = await ended()
      await end()
      await turns.last().getByText('Stopped').waitFor()
      await until(async () => (await ended()) === before + 1)
    }
    await say('wait', /u=wait;$/)
    const before = await ended()
    await press('Clear')()
    await until(async () => (await ended()) === before + 1)
    t.equal(await turns.count(), 0)
  })

  await t.test('an error is shown, its message is given back, and its turn is not sent again', async (t) => {
    await box.focus()
    await say('refuse', '<i>refused</i>')
    await until(async () => (await box.inputValue()) === 'refuse')
    await box.fill('')
    await say('fail', 'it broke')
    t.equal(await last('.reply'), 'u=fail;')
    await until(async () => (await box.inputValue()) === 'fail')
    await box.fill('')
    await say('again')
    t.equal(await last('.reply'), 'u=again;')
    t.same(await violations(), [])
    await page.setViewportSize({ width: 360, height: 700 })
    t.ok(await fitsWidth())
    await page.setViewportSize({ width: 1280, height: 800 })
  })

  await t.test('a model that counts no tokens shows none', async (t) => {
    await open(`${url}/`, 'terse')
    await box.focus()
    await say('Well?')
    t.equal(await last('.reply'), 'Yes.')
    t.notMatch(await last('.usage'), 'token')
  })

  await t.test('an answer whose server dies is not taken for a whole one', async (t) => {
    await open(`${url}/`, 'parrot')
    await box.focus()
    await say('wait', /u=wait;$/)
    child.kill('SIGKILL')
    t.match(await chat.getByRole('alert').textContent(), 'before the answer ended')
  })
})
