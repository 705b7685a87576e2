// From input flags to tensors.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Command } from 'commander'
import sharp from 'sharp'
import t from 'tap'
import { repository } from '../../runtime/test/support.ts'
import { variantsOf } from '../dist/bench/variants.js'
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
    ['FP32', [-1, -1], ['-i', '1,5\t2,5'], /"1,5" has a comma; write decimals with a point/],
    ['FP32', [-1, -1], ['-i', '1,5;2,5'], /"1,5" has a comma/],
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

t.test('tables as people save them', async (t) => {
  const cases = [
    [[-1, 3], '#N/A,2,3\n4,5,6\n', /line 1: "#N\/A" is not a number$/],
    [[-1, 1], '1\n#DIV/0!\n3\n', /line 2: "#DIV\/0!" is not a number$/],
    [[-1, 2], '1;2\n####;4\n', /line 2: "####" is not a number$/],
    [[-1, 2], 'NA,NA\n1,2\n', /line 1: "NA" is not a number$/],
    [[-1, 2], 'x,2\n1,2\n', /line 1: "x" is not a number$/],
    [[-1, 2], '####\n#1,2\n#note\n3,4\n', '[1,2] 3|4'],
    [[-1, 2], 'width,"height, cm"\n1,2\n3,4\n', /^\[2,2\] 1\|2\|3\|4; .*line 1: .* is taken for a header/],
    [[-1, 2], 'petal width\tarea\r\n1\t2\r\n', /^\[1,2\] 1\|2; .*header/],
    [[-1, 1], 'petal width\n1\n2\n', /^\[2,1\] 1\|2; .*header/],
    [[-1, 2], 'a b\n1 2\n', /^\[1,2\] 1\|2; .*header/],
    [[-1, -1], ',a\n0,5.5\n', /line 1: the first column has no name/],
    [[-1, 3], '1,2,3,\n4,5,6,\n', '[2,3] 1|2|3|4|5|6'],
    [[-1, 2], '1,\t2\n 3 , "4"\n', '[2,2] 1|2|3|4'],
    [[-1, 2], '\t1\t\t2\n', '[1,2] 1|2'],
    [[-1, 2], '1;2\n3;4 5\n', /line 2: "4 5" is not one number/],
    [[-1, -1], 'a,b,c\n1,2,\n', /line 2: the row has a length of 2, but the header has 3/],
    [[-1, -1], '1,,3\n', /line 1: a cell is empty/],
    [[-1, -1], '1,"2\n', /line 1: its quotes cannot be read/],
    [[-1, 2], '1,5\n2,5\n', '[2,2] 1|5|2|5'],
    [[-1, 1], '1,5\n', /^input .*line 1: the comma in "1,5" makes it 2 numbers/],
    [[-1], '1,5\n2,25\n', /^input .*line 1: the comma in "1,5"/],
    [[-1, -1], '1,5\n2,5\n', /^\[2,2\] 1\|5\|2\|5; .*the comma in "1,5"/],
    [[-1, 1], '2\n1,5\n', /line 2: .*if "1,5" is one number, write decimals with a point/],
    [[-1, 1], 'price\n1,5\n', /line 2: .*if "1,5" is one number/],
    [[-1, 1], '"1,5"\n', /line 1: "1,5" has a comma/],
    [[-1], '1,000,000\n', /the comma in "1,000,000" makes it 3 numbers/],
    [[-1, 2], 'sep=;\n1;2\n', '[1,2] 1|2'],
    [[-1, 2], 'Sales\n\na,b\n1,2\n', /line 3: a table may have one row of names, and no title/],
    [[-1], '1,2,3\n', '[3] 1|2|3'],
  ]
  for (const [shape, text, expected] of cases) {
    const actual = await outcome(input('FP32', shape), '-i', `@${file('table.csv', text)}`)
    t[typeof expected === 'string' ? 'equal' : 'match'](actual, expected, JSON.stringify(text))
  }
  t.match(await outcome(input('FP32', [-1, 1]), '-i', '1,5'), /^\[2,1\] 1\|5; .*the comma in "1,5"/)
  t.equal(await outcome(input('INT64', [-1]), '-i', '101,102'), '[2] 101|102')
})

t.test("the bench's requests differ in what is made up, and in nothing that is given", async (t) => {
  const specs = ['input_ids', 'attention_mask'].map((name) => input('INT64', [-1, -1], name))
  const shapes = async (...args) => {
    const variants = await variantsOf(await read(specs, '--random', ...args))
    t.ok(variants.every((one) => `${one.input_ids.shape}` === `${one.attention_mask.shape}`))
    return [...new Set(variants.map((one) => one.input_ids.shape[1]))].sort((a, b) => a - b)
  }
  t.strictSame(
    await shapes(),
    Array.from({ length: 17 }, (_, at) => 8 + at),
  )
  t.strictSame(await shapes('--shape', 'input_ids=1,5'), [5])
  t.strictSame(await shapes('-i', 'input_ids=1,2,3'), [3])
  const texts = await variantsOf(await read([input('BYTES', [-1, 1])], '--random'))
  t.equal(new Set(texts.map(({ X }) => String(X.data[0]).split(' ').length)).size, 9)
  t.equal((await variantsOf(await read([input('FP32', [1])], '-i', '1'))).length, 1)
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
  const jpeg = await sharp(png).jpeg().toBuffer()
  const stray = Buffer.from([...jpeg].toSpliced(jpeg.indexOf('ffda', 0, 'hex'), 0, 1, 2, 3))
  const levelsOf = (bytes) => outcome(input('UINT8', [1, 2, 3]), '-i', `@${file('a.jpg', bytes)}`)
  t.equal(await levelsOf(stray), await levelsOf(jpeg))
  t.match(await outcome(input('FP32', [-1, 7]), ...args), /no image's shape/)
})

t.test('random inputs follow their seed, their names and the inputs that are given', async (t) => {
  const specs = ['input_ids', 'attention_mask', 'token_type_ids'].map((name) => input('INT64', [-1, -1], name))
  const first = await read(specs, '--random')
  t.same((await read(specs, '--random')).inputs, first.inputs)
  t.notSame((await read(specs, '--random', '--seed', '1')).inputs, first.inputs)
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
