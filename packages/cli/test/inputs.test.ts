// From input flags to tensors.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Command } from 'commander'
import sharp from 'sharp'
import t from 'tap'
import { repository } from '../../runtime/test/support.ts'
import { addInputFlags } from '../dist/inputs/flags.js'
import { readInputs } from '../dist/inputs/index.js'

const folder = repository(t)
const file = (name, content) => (writeFileSync(join(folder, name), content), join(folder, name))
const input = (datatype, shape, name = 'X') => ({ name, datatype, shape })

async function read(inputs, ...args) {
  const flags = addInputFlags(new Command()).parse(args, { from: 'user' }).opts()
  const warnings = []
  return { ...(await readInputs(flags, { name: 'm', inputs }, undefined, (text) => warnings.push(text))), warnings }
}

/** The shape and data of X and the warnings, or the error. */
const outcome = (spec, ...args) =>
  read([spec], ...args).then(
    ({ inputs: { X }, warnings }) => [`[${X.shape}] ${X.data.join('|')}`, ...warnings].join('; '),
    ({ message }) => message,
  )

t.test('values, shapes and rows', async (t) => {
  const cases = [
    ['FP32', [-1, 2], ['-i', '1,2', '-i', 'X=[3,4]'], '[2,2] 1|2|3|4'],
    ['FP32', [-1, 1], ['-i', '[1,2]'], '[2,1] 1|2'],
    ['FP32', [1, 2], ['-i', '-inf nan'], '[1,2] -Infinity|NaN'],
    ['FP32', [-1, 1], ['-i', '5', '--batch', '2'], '[2,1] 5|5'],
    ['FP32', [-1, -1, -1], ['-i', '1,2', '--shape', '2,1'], '[1,2,1] 1|2'],
    ['FP32', [-1, -1, -1], ['-i', '1,2'], /takes the shape \[-1,-1,-1\], not \[2\]/],
    ['FP32', [-1, -1], ['-i', '1,2', '-i', '3'], /rows of input 'X' must have one shape/],
    ['FP32', [-1, -1], ['-i', '[[1],[2,3]]'], /not all of that shape/],
    ['FP32', [-1, 2], ['-i', `@${file('a.csv', '1, 2\r\n3, 4\r\n')}`], '[2,2] 1|2|3|4'],
    ['FP32', [-1, -1], ['-i', '# a b\r1\t2\r3\t4\r'], '[2,2] 1|2|3|4'],
    ['FP32', [-1, -1], ['-i', '"1";"2"\n;\n'], '[1,2] 1|2'],
    ['FP32', [-1, -1], ['-i', '1,5\t2,5'], /commas are mixed/],
    ['FP32', [-1, -1], ['-i', '1,5;2,5'], /commas are mixed/],
    ['FP32', [-1, -1], ['-i', 'a,b\n1,2'], `input 'X', line 1: "a" is not a number`],
    ['FP32', [-1, -1], ['-i', '1,2\n\n3'], /line 3: the row has a length of 1, but the first has 2/],
    ['BYTES', [1], ['-i', file('cat.jpg', '')], /write @.*cat.jpg for the file/],
    ['BYTES', [1], ['-i', `@${file('latin.txt', Buffer.of(99, 233))}`], /neither UTF-8 nor UTF-16/],
    ['BYTES', [1], ['--random', '--request', file('typo.json', '{"x": "a"}')], /'x' is sent as a parameter.* lacks X/],
    ['FP32', [1], ['-i', '0.1'], `[1] ${Math.fround(0.1)}`],
    ['FP32', [1], ['-i', '16777217'], /^\[1\] 16777216; .*rounded/],
    ['FP32', [1], ['-i', '1e39'], /cannot hold element 0/],
    ['FP32', [1], ['-i', '@/no/such'], "cannot read '/no/such': no such file or directory"],
    ['FP16', [1], ['-i', '2049'], /2049, becomes 2048/],
    ['FP16', [1], ['-i', '70000'], /cannot hold/],
    ['INT64', [-1], ['-i', '9007199254740993', '-i', '[-9007199254740993]'], '[2] 9007199254740993|-9007199254740993'],
    ['INT64', [1], ['-i', '9223372036854775808'], /cannot hold/],
    ['UINT8', [2], ['-i', '1,256'], /cannot hold element 1: 256/],
    ['INT32', [1], ['-i', '1.5'], /cannot hold/],
    ['BOOL', [-1], ['-i', 'true,0'], '[2] 1|0'],
    ['BOOL', [1], ['-i', '2'], /cannot hold/],
    ['BYTES', [-1, 1], ['-i', '[1]', '-i', '@@a', '-i', 'X=a=b', '-i', '["c","d"]'], '[5,1] [1]|@a|a=b|c|d'],
    ['BYTES', [1], ['-i', 'Y=a'], /no input 'Y'; it takes X \(BYTES \[1\]\)/],
    ['BYTES', [1], ['-i', `@${file('a.txt', Buffer.from('\ufeffé', 'utf16le'))}`], '[1] é'],
    ['BYTES', [1], ['-i', `@${file('a.json', '{"a": 1}')}`], '[1] {"a": 1}'],
    ['BYTES', [1], [], /needs X .* or --random/],
  ]
  for (const [datatype, shape, args, expected] of cases) {
    t[typeof expected === 'string' ? 'equal' : 'match'](await outcome(input(datatype, shape), ...args), expected)
  }
})

t.test('an image is bytes or pixels, as the input says', async (t) => {
  const raw = { width: 2, height: 1, channels: 4 }
  const png = await sharp(Uint8Array.of(255, 0, 0, 255, 0, 255, 255, 255), { raw })
    .png()
    .toBuffer()
  const args = ['-i', `@${file('picture', png)}`]
  t.same((await read([input('BYTES', [-1, 1])], ...args)).inputs.X.data, [png])
  t.equal(await outcome(input('UINT8', [-1, -1, -1, 3]), ...args), '[1,1,2,3] 255|0|0|0|255|255')
  t.equal(await outcome(input('FP32', [3, 1, 2]), ...args, '--pixels=-1..1'), '[3,1,2] 1|-1|-1|1|-1|1')
  t.match(await outcome(input('FP32', [-1, 1, 4, 4]), ...args), /^\[1,1,4,4\] .*pixels from 0 to 1/)
  t.match(await outcome(input('UINT8', [-1, -1, -1, -1]), ...args, '--shape=3,2,4'), /^\[1,3,2,4\] 255\|/)
  t.match(await outcome(input('FP32', [-1, 7]), ...args), /no image's shape/)
})

t.test('random inputs follow their seed, their names and the inputs that are given', async (t) => {
  const specs = ['input_ids', 'attention_mask', 'token_type_ids'].map((name) => input('INT64', [-1, -1], name))
  const first = await read(specs, '--random')
  t.same(await read(specs, '--random'), first)
  t.notSame(await read(specs, '--random', '--seed', '1'), first)
  const { inputs } = await read(specs, '--random', '-i', 'input_ids=5,6', '--batch', '2')
  t.same(
    Object.values(inputs).map(({ shape, data }) => `${shape} ${data}`),
    ['2,2 5,6,5,6', '2,2 1,1,1,1', '2,2 0,0,0,0'],
  )
  t.same((await read(specs, '--random', '--shape', 'input_ids=3,128')).inputs.attention_mask.shape, [3, 128])
})

t.test('a file holds a whole request', async (t) => {
  const specs = [input('INT32', [-1, 1])]
  const inputs = [{ name: 'X', datatype: 'INT32', shape: [1, 1], data: [7] }]
  for (const body of [
    { id: 'a', parameters: { p: 1 }, inputs },
    { id: 'a', p: 1, X: 7 },
  ]) {
    const request = await read(specs, '--request', file('request.json', JSON.stringify(body)))
    t.has(request, {
      inputs: { X: { shape: [1, 1], data: Int32Array.of(7) } },
      options: { id: 'a', parameters: { p: 1 } },
    })
  }
})
